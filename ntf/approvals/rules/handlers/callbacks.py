"""The calls owed to the module's handlers. They are made one at a time, in order."""

from datetime import datetime, timedelta

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.handlers import holds
from ntf.approvals.rules.state import Instance, Kind, PendingCallback
from ntf.phrases import Phrase, joined
from ntf_client.payloads import HandlerName

PATIENCE = timedelta(hours=1)


def queue(change: Change, handler: HandlerName, actor: str | None, comment: str | None) -> None:
    instance, registration = change.instance, change.registration
    if registration.handler_task_queue and handler in registration.handlers:
        # The number is in the callback's id. A count would come round again after a restore.
        instance.callbacks_made = max(
            instance.callbacks_made + 1, int(change.now.timestamp() * 1000)
        )
        instance.callbacks.append(
            PendingCallback(
                number=instance.callbacks_made,
                handler=handler,
                task_queue=registration.handler_task_queue,
                revision=instance.revision,
                context=instance.context,
                actor=actor,
                comment=comment,
                since=change.now,
                approved_lines=instance.approved_lines,
            )
        )
        holds.alert(change)
        holds.place(change)


def named(callback: PendingCallback) -> Phrase:
    return Phrase("%(handler)s", handler=callback.handler)


def due(instance: Instance) -> PendingCallback | None:
    if instance.withheld or not instance.callbacks or instance.callbacks[0].failed:
        return None
    return instance.callbacks[0]


def needs_workflow(instance: Instance) -> bool:
    return not instance.status.final or due(instance) is not None


def overdue_at(instance: Instance) -> datetime | None:
    callback = due(instance)
    return callback.since + PATIENCE if callback and not callback.error else None


def report(change: Change, number: int, error: str | None) -> None:
    """Takes a handler's answer; one that has been taken already changes nothing."""
    instance, callback = change.instance, due(change.instance)
    if callback is None or callback.number != number:
        return
    if error is not None:
        callback.failed = True
        _alert(change, callback, error)
        return
    instance.callbacks.pop(0)
    change.record(Kind.HANDLER_CALLED, step=None, reason=named(callback))
    if instance.callbacks:
        instance.callbacks[0].since = change.now
        holds.place(change)


def watch(change: Change) -> None:
    holds.place(change)
    callback, overdue = due(change.instance), overdue_at(change.instance)
    if callback and overdue and overdue <= change.now:
        _alert(change, callback, Phrase("The module has not answered for an hour; still trying"))


def _alert(change: Change, callback: PendingCallback, error: str) -> None:
    callback.error = error
    change.record(Kind.HANDLER_FAILED, step=None, reason=joined(": ", [named(callback), error]))
    change.emit("ntf.handler.failed", handler=callback.handler, reason=error)
