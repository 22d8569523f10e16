"""Saving a request type, which must go on fitting its published chains."""

from functools import partial

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.approvals.setup import fit
from ntf.approvals.setup import request_types as types
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.approvals.writing.signals import REFRESH
from ntf.approvals.writing.store import TAKEN_OVER
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.outbox.entries import enqueue
from ntf.schemas import check_schema
from ntf_client.payloads import TASK_QUEUE

_TO_HOLD = sa.text(f"""
    SELECT i.request_type, i.subject
    FROM ntf.instances i JOIN ntf.request_types t ON t.key = i.request_type
    WHERE t.key = :key AND (i.needs_workflow OR i.handler_failed) AND {TAKEN_OVER}
""")


async def put_request_type(
    tx: Tx,
    caller: Caller,
    key: str,
    given: RequestTypeInput,
    *,
    chain_follows: bool = False,
    owner: str | None = None,
) -> RequestType:
    """A module that registers a type owns it from then on. Only publishing makes it live.

    If a `chain_follows` in the same transaction, call `check_published_chains` after it. An
    operator can name the `owner` before that service has registered the type.
    """
    caller.require(Permission.REQUEST_TYPE_MANAGE)
    if given.context_schema is not None:
        await budget.run(partial(check_schema, given.context_schema, "context_schema"))
    if (given.handler_task_queue or "").partition("-")[0] == TASK_QUEUE:
        raise Invalid.field("handler_task_queue", "`ntf` and `ntf-…` are NTF's own queues")
    # Temporal refuses to call a handler on one of these, which would halt the workflow.
    if (given.handler_task_queue or "").startswith(("/_sys/", "temporal-sys")):
        raise Invalid.field("handler_task_queue", "is one of Temporal's own queues")
    await types.ensure_registered(tx, key, draft=False)
    before = await types.find(tx, key)
    types.check_owner(caller, before)

    changes = given.model_dump(mode="json", exclude_unset=True)
    if changes.get("label", "") is None:
        del changes["label"]
    if is_module(caller):
        owner = caller.service
    if owner and before.owner is None:
        changes |= {"owner": owner, "owned_since": tx.now, "draft": False}
    if changes:
        await tx.execute(types.update_of(key), changes)
    after = await types.find(tx, key)
    if after.cancel_window:
        after.cancel_window.check_against(after.context_schema)
    reshaped = (after.context_schema, after.lines) != (before.context_schema, before.lines)
    if reshaped and not chain_follows:
        await types.check_published_chains(tx, after)
    # A module sends the figures that the chain goes by, so guarding their shape would do nothing.
    guarded = tx.settings.publishing_second_admin and not (caller.seconded or is_module(caller))
    if guarded and await fit.reroutes(tx, before, after):
        caller.require_seconded(tx.settings)
    # Modules register at every start; only a real change is worth a line.
    if changed := [name for name, value in after if value != getattr(before, name)]:
        values = difference(*(type.model_dump(mode="json") for type in (before, after)))
        await audit.record(tx, caller, "request_type.changed", key, fields=changed, **values)
    if {"owner", "handler_task_queue"}.intersection(changed):
        # The rules would hold these at their decision anyway. This shows them to admins sooner.
        await enqueue(tx, REFRESH, *(row._asdict() for row in await tx.all(_TO_HOLD, {"key": key})))
    return after


def is_module(caller: Caller) -> bool:
    return bool(caller.service) and caller.can(Permission.INSTANCE_WRITE)
