"""Distributed multinomial regression."""
