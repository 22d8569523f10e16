"""Outgoing HTTP and its address check, for channels, webhooks and sign-in."""
