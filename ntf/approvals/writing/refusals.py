"""The engine's refusals that need the database to find or to word."""

import logging

import sqlalchemy as sa

from ntf.approvals.commands import Command, Start
from ntf.approvals.rules.commands.decisions import TaskClosed
from ntf.approvals.rules.state import Instance
from ntf.approvals.tables import request_types, tasks, timeline
from ntf.db import Database, Tx
from ntf.directory.tables import people
from ntf.errors import Invalid, NotFound, NtfError
from ntf.outbox.entries import emit
from ntf.phrases import Phrase
from ntf.values import suggest
from ntf_client.calls import Address

log = logging.getLogger(__name__)


async def differs(tx: Tx, start: Start, instance: Instance) -> bool:
    """Whether a start asks for something else than the one that made the instance."""
    first = (timeline.c.instance_id == instance.id) & (timeline.c.seq == 1)
    # In SQL, because Python takes true for 1, and 1e23 for other than its stored digits.
    other = await tx.scalar(sa.select(timeline.c.context != start.context).where(first))
    retitled = (timeline.c.instance_id == instance.id) & timeline.c.former_title.is_not(None)
    titles = sa.select(timeline.c.former_title).where(retitled).order_by(timeline.c.seq)
    former = await tx.scalar(titles.limit(1))
    first_title = instance.title if former is None else former or None
    asked = (start.requester, start.initiator or start.requester)
    return (
        bool(other)
        or asked != (instance.requester, instance.initiator)
        or (start.title, start.cancellable_until) != (first_title, instance.cancellable_until)
    )


async def unknown_type(tx: Tx, request_type: str, *, retired: bool) -> Invalid:
    known = await tx.scalars(sa.select(request_types.c.key))
    problem = (
        Phrase("%(name)r is retired", name=request_type)
        if retired
        else Phrase(
            "%(name)r is not registered%(hint)s",
            name=request_type,
            hint=suggest(request_type, known),
        )
    )
    return Invalid.field("request_type", problem, code="unknown_request_type")


async def task_closed(tx: Tx, error: TaskClosed, instance: Instance, command: Command) -> NtfError:
    """Says who closed the task and when; with no task named, the last one that closed."""
    query = (
        sa.select(tasks, people.c.name)
        .outerjoin(people, people.c.id == tasks.c.closed_by)
        .where(tasks.c.instance_id == instance.id, tasks.c.closed_at.is_not(None))
        .where(tasks.c.id == command.task_id if command.task_id else sa.true())
        .order_by(tasks.c.closed_at.desc())
        .limit(1)
    )
    task = await tx.first(query)
    if task is None:
        return NotFound("This request has no such task.") if command.task_id else error
    name, when = task.name or task.closed_by, task.closed_at.astimezone(tx.settings.zone)
    closing = {"outcome": Phrase(task.closed_reason), "time": when}
    said = (
        Phrase("This task was %(outcome)s by %(name)s on %(time)s.", name=name, **closing)
        if name
        else Phrase("This task was %(outcome)s on %(time)s.", **closing)
    )
    by = f" by {name}" if name else ""
    return TaskClosed(
        said.in_api(f"This task was {task.closed_reason}{by} on {when:%Y-%m-%d at %H:%M %Z}."),
        closed_by=task.closed_by,
        closed_at=task.closed_at.isoformat(),
    )


async def report_failure(db: Database, address: Address, kind: str, error: Exception) -> NtfError:
    """Alerts admins to an error of NTF's own, and returns what the caller is told."""
    log.error("The %s of %s failed", kind, address.workflow_id, exc_info=error)
    about = {"request_type": address.request_type, "subject": address.subject, "command": kind}
    async with db.tenant(address.tenant) as tx:
        await emit(tx, "ntf.command.failed", about | {"reason": type(error).__name__})
    return NtfError("The command failed, and the admins have been told.")
