"""The routes under /v1/ntf."""
