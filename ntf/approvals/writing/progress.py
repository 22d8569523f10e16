"""What an instance's workflow is told about it."""

from typing import Any

from ntf.approvals.rules import clock
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.rules.state import Instance, PendingCallback, approved_amount
from ntf_client.payloads import Attention, Callback, OpenTask, Status
from workflows.approval import Progress


def progress_of(tenant: str, change: Change) -> Progress:
    instance = change.instance
    deadline = clock.next_tick(instance)
    return Progress(
        **standing(change),
        done=not callbacks.needs_workflow(instance),
        wait=(deadline - change.now).total_seconds() if deadline else None,
        callback=_callback(tenant, change),
        attention=_attention(instance),
        handler_error=next((call.error for call in instance.callbacks[:1] if call.failed), None),
    )


def standing(change: Change) -> dict[str, Any]:
    """What the `status` query answers with, and how far along the timeline that is."""
    instance = change.instance
    return {
        "instance_id": str(instance.id),
        "status": instance.status,
        "summary": _summary(change),
        "seq": instance.timeline_length,
    }


def open_tasks(instance: Instance) -> list[dict[str, Any]]:
    return [
        OpenTask(
            id=str(task.id),
            assignee=task.assignee,
            step=task.step,
            revision=task.revision,
            group=task.group.key if task.group else None,
        ).model_dump()
        for task in instance.tasks
    ]


def _attention(instance: Instance) -> Attention | None:
    if instance.held:
        return Attention.HANDLER_HELD
    for callback in instance.callbacks[:1]:
        if callback.error and not instance.withheld:
            return Attention.HANDLER_FAILED if callback.failed else Attention.HANDLER_LATE
    if instance.status is Status.BLOCKED:
        return Attention.BLOCKED
    return Attention.STUCK if instance.stuck else None


def _callback(tenant: str, change: Change) -> dict[str, Any] | None:
    instance, pending = change.instance, callbacks.due(change.instance)
    if pending is None:
        return None
    payload = Callback(
        callback_id=f"{instance.id}-{pending.number}",
        tenant=tenant,
        instance_id=str(instance.id),
        request_type=instance.request_type,
        subject=instance.subject,
        revision=pending.revision,
        context=pending.context,
        actor=pending.actor,
        comment=pending.comment,
        requester=instance.requester,
    )
    return {
        "attempt": [pending.number, pending.attempt],
        "handler": pending.handler,
        "task_queue": change.registration.handler_task_queue or pending.task_queue,
        "payload": payload.model_dump(exclude={"approved_lines", "approved_amount"})
        | _lines(pending),
    }


def _lines(pending: PendingCallback) -> dict[str, Any]:
    """As JSON numbers, where the model would write its decimals as text."""
    if (lines := pending.approved_lines) is None:
        return {}
    return {"approved_lines": list(map(vars, lines)), "approved_amount": approved_amount(lines)}


def _summary(change: Change) -> str:
    """Markdown for Temporal's web UI."""
    instance = change.instance
    lines = [f"**{instance.status}**, requested by {_code(instance.requester)}"]
    for number in dict.fromkeys(at.step for at in instance.open_steps):
        lines[0] += f", at step {number} ({_code(change.chain.step(number).label)})"
    if instance.blocked_reason:
        lines.append(f"- {_code(instance.blocked_reason)}")
    for task in instance.tasks[:20]:
        since = f"{task.created_at:%Y-%m-%d %H:%M} UTC"
        lines.append(f"- With {_code(task.assignee)} since {since}, task `{task.id}`")
    for callback in instance.callbacks[:1]:
        state = "held" if instance.withheld else callback.error or "waiting"
        lines.append(f"- Handler `{callback.handler}`: {_code(state)}")
    return "\n".join(lines)


def _code(text: str) -> str:
    """Keeps a user's text from being read as Markdown."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
