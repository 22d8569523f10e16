class StackError(Exception):
    """The embedded stack cannot start. The message says why and what to do."""
