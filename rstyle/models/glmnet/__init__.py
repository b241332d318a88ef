"""Elastic-net paths under glmnet's conventions."""
