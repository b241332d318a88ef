"""Each module is a group. Its `CASES` maps a key to a function that yields rows."""
