"""Stand-ins for outside providers, on loopback."""

from ntf.channels.provider import Message


def message(**changes):
    values = {"id": "d1", "tenant": "acme", "title": "Leave", "body": "Max approved it."}
    return Message(**values | changes)
