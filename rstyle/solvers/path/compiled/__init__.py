"""The path solver's inner loops. They allocate nothing: `solver.Solver` owns the memory."""
