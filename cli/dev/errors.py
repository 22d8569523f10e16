from ntf.errors import NtfError


class StackError(NtfError):
    """The embedded stack cannot start. The message says why and what to do."""
