"""Notices, and the channels that deliver them."""
