"""The numerical work, on arrays and scalars only."""
