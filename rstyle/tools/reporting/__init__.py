"""Fits as tables: broom's tidy, glance and augment, and regressions side by side."""
