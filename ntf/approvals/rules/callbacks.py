"""The calls owed to the module's handlers. They are made one at a time, in order."""

from datetime import datetime, timedelta

from ntf.approvals.rules import holds
from ntf.approvals.rules.change import Turn
from ntf.approvals.rules.state import Instance, Kind, PendingCallback
from ntf_client.payloads import HandlerName

PATIENCE = timedelta(hours=1)


def queue(turn: Turn, handler: HandlerName, actor: str | None, comment: str | None) -> None:
    instance, registration = turn.instance, turn.registration
    if registration.handler_task_queue and handler in registration.handlers:
        # The number is in the callback's id. A count would come round again after a restore.
        instance.callbacks_made = max(instance.callbacks_made + 1, int(turn.now.timestamp() * 1000))
        instance.callbacks.append(
            PendingCallback(
                number=instance.callbacks_made,
                handler=handler,
                task_queue=registration.handler_task_queue,
                revision=instance.revision,
                context=instance.context,
                actor=actor,
                comment=comment,
                since=turn.now,
            )
        )
        holds.alert(turn)
        holds.place(turn)


def due(instance: Instance) -> PendingCallback | None:
    if instance.withheld or not instance.callbacks or instance.callbacks[0].failed:
        return None
    return instance.callbacks[0]


def needs_workflow(instance: Instance) -> bool:
    return not instance.status.final or due(instance) is not None


def overdue_at(instance: Instance) -> datetime | None:
    callback = due(instance)
    return callback.since + PATIENCE if callback and not callback.error else None


def report(turn: Turn, number: int, error: str | None) -> None:
    """Takes a handler's answer; one that has been taken already changes nothing."""
    instance, callback = turn.instance, due(turn.instance)
    if callback is None or callback.number != number:
        return
    if error is not None:
        callback.failed = True
        _alert(turn, callback, error)
        return
    instance.callbacks.pop(0)
    turn.record(Kind.HANDLER_CALLED, step=None, reason=callback.handler)
    if instance.callbacks:
        instance.callbacks[0].since = turn.now
        holds.place(turn)


def watch(turn: Turn) -> None:
    holds.place(turn)
    callback, overdue = due(turn.instance), overdue_at(turn.instance)
    if callback and overdue and overdue <= turn.now:
        _alert(turn, callback, "The module has not answered for an hour; still trying")


def _alert(turn: Turn, callback: PendingCallback, error: str) -> None:
    callback.error = error
    turn.record(Kind.HANDLER_FAILED, step=None, reason=f"{callback.handler}: {error}")
    turn.emit("ntf.handler.failed", handler=callback.handler, reason=error)
