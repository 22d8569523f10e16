"""Changing instances for the API and the console.

Each action is prepared in the caller's transaction, which checks the permission, and sent after
that has ended, so that no connection waits on Temporal.
"""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.approvals import dispatch
from ntf.approvals.commands import Command, Decision, Move, Start
from ntf.approvals.instances import view_instance
from ntf.approvals.models import InstanceView
from ntf.approvals.request_types import check_ownership
from ntf.approvals.rules.apply import check_complete
from ntf.approvals.sight import MAY_READ, WITH_SIGHT, viewer
from ntf.db import Tx
from ntf.errors import Forbidden, NotFound, NtfError, Unavailable
from ntf.runtime import Runtime
from ntf_client.calls import Address

_INSTANCE = sa.text(f"""
    {WITH_SIGHT} SELECT request_type, subject FROM ntf.instances i WHERE id = :id AND {MAY_READ}
""")
_TASK = sa.text("""
    SELECT i.id, i.request_type, i.subject, t.assignee FROM ntf.tasks t,
    LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i WHERE t.id = :id
""")
# A delegate who comes too late can no longer read the request, but is told who closed the task.
_WAS_DELEGATED = sa.text(f"""
    {WITH_SIGHT} SELECT t.id FROM ntf.tasks t JOIN reach r ON r.holder = t.assignee
    WHERE t.id = :id AND t.closed_at IS NOT NULL AND r.request_type = :request_type
""")


@dataclass(frozen=True)
class PreparedStart:
    tenant: str
    start: Start
    command_id: str | None

    async def send(self, runtime: Runtime) -> tuple[InstanceView, bool]:
        """The instance, and whether this call created it."""
        answer = await dispatch.start(runtime.temporal, self.tenant, self.start, self.command_id)
        async with runtime.db.tenant(self.tenant) as tx:
            return await view_instance(tx, UUID(answer["instance_id"])), answer["created"]


@dataclass(frozen=True)
class PreparedCommand:
    address: Address
    command: Command

    async def send(self, runtime: Runtime) -> InstanceView:
        instance_id = await dispatch.act(runtime.temporal, self.address, self.command)
        async with runtime.db.tenant(self.address.tenant) as tx:
            return await view_instance(tx, instance_id)


class BulkResult(BaseModel):
    task_id: UUID
    status: int = 200
    code: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class PreparedBulk:
    items: Sequence[tuple[UUID, PreparedCommand | NtfError]]

    async def send(self, runtime: Runtime) -> list[BulkResult]:
        turns = asyncio.Semaphore(8)
        outage: list[Unavailable] = []

        async def send_one(task_id: UUID, item: PreparedCommand | NtfError) -> BulkResult:
            try:
                if isinstance(item, NtfError):
                    raise item
                async with turns:
                    # Otherwise 200 items would each wait out the same outage in turn.
                    if outage:
                        raise outage[0]
                    await dispatch.act(runtime.temporal, item.address, item.command)
            except NtfError as error:
                if isinstance(error, Unavailable):
                    outage.append(error)
                return BulkResult(task_id=task_id, **error.as_json())
            return BulkResult(task_id=task_id)

        return await asyncio.gather(*(send_one(*item) for item in self.items))


async def prepare_start(
    tx: Tx, caller: Caller, start: Start, key: str | None = None
) -> PreparedStart:
    if caller.person is None:
        caller.require(Permission.INSTANCE_WRITE)
    elif start.initiator not in (None, caller.person):
        raise Forbidden("A person cannot name someone else as the initiator.")
    await check_ownership(tx, caller, start.request_type)
    start = start.model_copy(update={"initiator": caller.person or start.initiator})
    return PreparedStart(tx.tenant, start, _command_id(caller, key))


async def prepare_decision(
    tx: Tx,
    caller: Caller,
    task_id: UUID,
    decision: Decision,
    comment: str | None = None,
    key: str | None = None,
) -> PreparedCommand:
    """Whether the caller may decide is for the rules to say, under the instance's lock."""
    caller.require_person()
    address = await _task_address(tx, caller, task_id)
    return _prepare(address, caller, key, command=decision, task_id=task_id, comment=comment)


async def prepare_bulk(
    tx: Tx,
    caller: Caller,
    task_ids: Sequence[UUID],
    decision: Decision,
    comment: str | None = None,
    key: str | None = None,
) -> PreparedBulk:
    check_complete(Command(command=decision, actor=caller.require_person(), comment=comment))
    items: list[tuple[UUID, PreparedCommand | NtfError]] = []
    for task_id in task_ids:
        try:
            own_key = key and f"{key}/{task_id}"
            items.append(
                (task_id, await prepare_decision(tx, caller, task_id, decision, comment, own_key))
            )
        except NotFound as error:
            items.append((task_id, error))
    return PreparedBulk(items)


async def prepare_move(
    tx: Tx,
    caller: Caller,
    instance_id: UUID,
    move: Move,
    *,
    context: dict[str, Any] | None = None,
    comment: str | None = None,
    actor: str | None = None,
    key: str | None = None,
) -> PreparedCommand:
    """A service may say for which `actor` it moves."""
    if caller.person is None:
        caller.require(Permission.INSTANCE_WRITE)
    address = await _instance_address(tx, caller, instance_id)
    if caller.person and actor not in (None, caller.person):
        raise Forbidden("A person cannot name someone else as the actor.")
    if move in ("edit", "resubmit"):
        await check_ownership(tx, caller, address.request_type)
    actor = caller.person or actor
    return _prepare(
        address, caller, key, command=move, actor=actor, context=context, comment=comment
    )


async def prepare_reassign(
    tx: Tx, caller: Caller, task_id: UUID, to: str, comment: str, key: str | None = None
) -> PreparedCommand:
    caller.require(Permission.TASK_REASSIGN)
    address = await _task_address(tx, caller, task_id)
    return _prepare(
        address, caller, key, command="reassign", task_id=task_id, to=to, comment=comment
    )


async def prepare_assign(
    tx: Tx, caller: Caller, instance_id: UUID, to: str, comment: str, key: str | None = None
) -> PreparedCommand:
    caller.require(Permission.TENANT_MANAGE)
    address = await _instance_address(tx, caller, instance_id)
    return _prepare(address, caller, key, command="assign", to=to, comment=comment)


async def prepare_handler_retry(
    tx: Tx, caller: Caller, instance_id: UUID, comment: str, key: str | None = None
) -> PreparedCommand:
    caller.require(Permission.TENANT_MANAGE)
    address = await _instance_address(tx, caller, instance_id)
    return _prepare(address, caller, key, command="retry_handler", comment=comment)


def _prepare(address: Address, caller: Caller, key: str | None, **fields: Any) -> PreparedCommand:
    service = None if caller.person else caller.service or "operator"
    who = {"actor": caller.person, "service": service, "command_id": _command_id(caller, key)}
    command = Command.parse(who | fields)
    check_complete(command)
    return PreparedCommand(address, command)


def _command_id(caller: Caller, key: str | None) -> str | None:
    """Two callers may pick the same key."""
    return key and hashlib.sha256(f"{caller.name}\0{key}".encode()).hexdigest()


async def _instance_address(tx: Tx, caller: Caller, instance_id: UUID) -> Address:
    found = await tx.first(_INSTANCE, viewer(tx, caller) | {"id": instance_id})
    if found is None:
        raise NotFound("There is no such request.")
    return Address(tx.tenant, found.request_type, found.subject)


async def _task_address(tx: Tx, caller: Caller, task_id: UUID) -> Address:
    task = await tx.first(_TASK, {"id": task_id})
    if task is None or (
        task.assignee != caller.person
        and not await tx.first(_INSTANCE, viewer(tx, caller) | {"id": task.id})
        and not await tx.first(
            _WAS_DELEGATED, viewer(tx, caller) | {"id": task_id, "request_type": task.request_type}
        )
    ):
        raise NotFound("There is no such task.")
    return Address(tx.tenant, task.request_type, task.subject)
