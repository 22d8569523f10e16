"""Keeping a request from a module that took its type over after it was raised."""

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.state import Hold, Kind
from ntf.phrases import Phrase

_WHY = Phrase("Raised before the module took this type over")


def place(change: Change) -> None:
    """Once, and only while there is something that the module could still be told."""
    instance, registration = change.instance, change.registration
    unknown_to_module = registration.taken_over and registration.handler_task_queue
    if unknown_to_module and instance.hold is None and instance.may_call_back:
        instance.hold = Hold.HELD
        change.record(Kind.HANDLER_HELD, step=None, reason=_WHY)
        alert(change)


def alert(change: Change) -> None:
    """Only for a decision that waits, since a takeover can hold hundreds of open requests."""
    instance = change.instance
    if instance.hold is Hold.HELD and instance.callbacks:
        change.emit("ntf.handler.held", handler=instance.callbacks[-1].handler)
