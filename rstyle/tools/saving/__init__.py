"""Fits as files of data. docs/saving.md describes the format, and how to add a model to it."""
