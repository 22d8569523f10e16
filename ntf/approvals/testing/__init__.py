"""Holding a chain to the routes that its author expects, with no server."""
