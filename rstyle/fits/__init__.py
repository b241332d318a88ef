"""The protocol under every fit."""
