"""Help at the prompt and in notebooks."""
