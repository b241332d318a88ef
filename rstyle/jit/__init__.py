"""Compiling hot loops. Every use of numba's and llvmlite's internals is in this folder."""
