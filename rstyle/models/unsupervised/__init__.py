"""Models without a response: principal components and clusters."""
