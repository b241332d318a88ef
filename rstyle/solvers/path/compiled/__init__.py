"""The path solver's inner loops. They allocate nothing: `workspace.Workspace` owns the memory."""
