"""The `ntf` command."""
