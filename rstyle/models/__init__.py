"""One module or folder for each R function: arguments in, a result object out."""
