"""Arrays and frames in, matplotlib axes out."""
