"""What modules register: a kind of request, the shape of its context, and whom to call back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, get_args

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals.tables import request_types
from ntf.db import Tx
from ntf.errors import Forbidden, Invalid, NotFound
from ntf.paging import Page, Paging
from ntf.schemas import check_schema
from ntf.values import Data, Model, Name, Text, suggest
from ntf_client.payloads import TASK_QUEUE, HandlerName

ALL_HANDLERS: tuple[HandlerName, ...] = get_args(HandlerName)

_OWNER = sa.select(request_types.c.owner).where(request_types.c.key == sa.bindparam("key"))


class RequestTypeInput(Model):
    """Omitted fields stay as they were."""

    label: Name | None = None
    context_schema: Data | None = None
    handler_task_queue: Name | None = None
    handlers: tuple[HandlerName, ...] = Field(default=ALL_HANDLERS, max_length=4)
    url: Annotated[Text, Field(pattern=r"^https?://\S+$", max_length=2000)] | None = Field(
        default=None, description="The module's page for a request; `{subject}` is filled in."
    )


class RequestType(BaseModel):
    key: str
    label: str
    owner: str | None
    context_schema: dict[str, Any] | None
    handler_task_queue: str | None
    handlers: list[HandlerName]
    url: str | None
    retired_at: datetime | None


async def put_request_type(
    tx: Tx, caller: Caller, key: str, given: RequestTypeInput
) -> RequestType:
    """A module that registers a type owns it from then on."""
    caller.require(Permission.REQUEST_TYPE_MANAGE)
    if given.context_schema is not None:
        check_schema(given.context_schema, "context_schema")
    if (given.handler_task_queue or "").partition("-")[0] == TASK_QUEUE:
        raise Invalid.field("handler_task_queue", "`ntf` and `ntf-…` are NTF's own queues")
    # Temporal refuses to call a handler on one of these, which would halt the workflow.
    if (given.handler_task_queue or "").startswith(("/_sys/", "temporal-sys")):
        raise Invalid.field("handler_task_queue", "is one of Temporal's own queues")
    await ensure_registered(tx, key)
    await check_ownership(tx, caller, key)

    changes = given.model_dump(mode="json", exclude_unset=True) | {"retired_at": None}
    if changes.get("label", "") is None:
        del changes["label"]
    if caller.service and caller.can(Permission.INSTANCE_WRITE):
        changes["owner"] = caller.service
    before = await find(tx, key)
    await tx.execute(request_types.update().where(request_types.c.key == key), changes)
    after = await find(tx, key)
    # Modules register at every start; only a real change is worth a line.
    if changed := [name for name, value in after if value != getattr(before, name)]:
        await audit.record(tx, caller, "request_type.changed", key, fields=changed)
    return after


async def ensure_registered(tx: Tx, key: str) -> None:
    """Also locks the type, so that changes to it and to its versions come one at a time."""
    await tx.lock(f"request type {key}")
    if await tx.first(_OWNER, {"key": key}) is None:
        label = key.replace("_", " ").capitalize()
        row = {"key": key, "label": label, "handlers": list(ALL_HANDLERS)}
        await tx.execute(request_types.insert(), row)


async def check_ownership(tx: Tx, caller: Caller, key: str) -> None:
    """Keeps a module's own record and the approved context from drifting apart."""
    owner = await tx.scalar(_OWNER, {"key": key})
    if owner not in (None, caller.service):
        message = f"The request type {key} belongs to the service {owner}; do this there."
        raise Forbidden(message, code="owned_by_service")


async def keys(tx: Tx) -> Sequence[str]:
    return await tx.scalars(sa.select(request_types.c.key))


async def find(tx: Tx, key: str) -> RequestType:
    row = await tx.first(sa.select(request_types).where(request_types.c.key == key))
    if row is None:
        known = await keys(tx)
        raise NotFound(f"There is no request type {key!r}{suggest(key, known) or '.'}")
    return RequestType.model_validate(row._mapping)


async def list_request_types(tx: Tx, paging: Paging) -> Page[RequestType]:
    """Open to everyone in the tenant, since anyone may raise or delegate requests."""
    key = request_types.c.key
    query = sa.select(request_types).where(key > (paging.cursor or "")).order_by(key)
    rows = await tx.all(query.limit(paging.limit + 1))
    return paging.page([RequestType.model_validate(row._mapping) for row in rows], lambda t: t.key)
