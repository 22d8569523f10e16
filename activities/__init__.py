"""Temporal activities: each opens a transaction and calls a feature."""
