"""Notices, channels and webhooks."""
