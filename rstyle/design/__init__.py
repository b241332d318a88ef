"""The one input path: from a formula or a matrix to the arrays that solvers take."""
