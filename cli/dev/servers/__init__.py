"""The stack's child processes, and what installs and guards them."""
