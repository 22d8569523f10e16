"""The one write path: lock, apply the rules, save, and tell the workflow."""
