"""Changing a chain that is in use: replaying its past requests, and moving its open ones."""
