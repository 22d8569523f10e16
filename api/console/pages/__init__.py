"""The screens that everyone uses."""
