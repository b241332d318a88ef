"""Text files, R's files and the shipped data sets."""
