"""Judging predictions and acting on them."""
