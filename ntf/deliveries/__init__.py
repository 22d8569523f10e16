"""Attempts and retries: the one mechanism that notices and webhooks share."""
