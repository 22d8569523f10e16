"""A kind of request: the shape of its context, who may raise it, and whom to call back."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, get_args

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.chains import Chain, Lines
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.rules.change import Registration
from ntf.approvals.tables import request_types
from ntf.approvals.writing.store import IN_FORCE
from ntf.conditions import InvalidCondition, UnknownChoice
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import Conflict, Forbidden, Invalid, NotFound
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.values import Data, Key, Name, Patch, Text, suggest
from ntf_client.payloads import HandlerName

ALL_HANDLERS: tuple[HandlerName, ...] = get_args(HandlerName)

_BY_KEY = sa.select(request_types).where(request_types.c.key == sa.bindparam("key"))
_NOW_OR_LATER = sa.text(f"""
    SELECT version, chain FROM ntf.chains
    WHERE request_type = :request_type AND (effective_on > :today OR version = ({IN_FORCE}))
    ORDER BY version
""")


class RequestTypeInput(Patch):
    """Omitted fields stay as they were."""

    label: Name | None = None
    context_schema: Data | None = None
    handler_task_queue: Name | None = None
    handlers: tuple[HandlerName, ...] = Field(default=ALL_HANDLERS, max_length=4)
    url: Annotated[Text, Field(pattern=r"^https?://\S+$", max_length=2000)] | None = Field(
        default=None, description="The module's page for a request; `{subject}` is filled in."
    )
    raised_by: Annotated[tuple[Key, ...], Field(max_length=50)] | None = Field(
        default=None, description="A person needs one of these roles to raise it. Null: anyone."
    )
    lines: Lines | None = Field(
        default=None, description="Where the context has its lines, for groups and cuts."
    )
    cancel_window: CancelWindow | None = Field(
        default=None, description="Until when an approved request can be cancelled. Null: never."
    )


class TypeStatus(StrEnum):
    DRAFT = "DRAFT"  # people can neither see nor raise it
    REGISTERED = "REGISTERED"  # programs can start it, but it is on nobody's screen
    LIVE = "LIVE"
    RETIRED = "RETIRED"


class RequestType(BaseModel):
    key: str
    label: str
    owner: str | None
    context_schema: dict[str, Any] | None
    handler_task_queue: str | None
    handlers: list[HandlerName]
    url: str | None
    raised_by: list[str] | None
    lines: Lines | None = None
    cancel_window: CancelWindow | None
    status: TypeStatus
    retired_at: datetime | None

    @classmethod
    def new(cls, key: str) -> "RequestType":
        """As a first draft of its chain would register it."""
        named = {"key": key, "label": key.replace("_", " ").capitalize()}
        begun = {"handlers": ALL_HANDLERS, "status": TypeStatus.DRAFT}
        return cls.model_validate(dict.fromkeys(cls.model_fields) | named | begun)

    def for_routing(self) -> Registration:
        """As a preview or a replay needs it: with no module to call back."""
        return Registration(self.label, self.context_schema, lines=self.lines)

    def after(self, given: RequestTypeInput | None) -> "RequestType":
        """As a file would leave it, which changes nothing of a type that a service owns."""
        changes = {} if given is None or self.owner else given.given()
        return self.model_validate(
            dict(self) | changes | {"label": changes.get("label") or self.label}
        )


async def now_or_later(tx: Tx, key: str) -> Sequence[Row]:
    """The `version` and `chain` that is in force, and each that is scheduled."""
    return await tx.all(_NOW_OR_LATER, {"request_type": key, "today": today(tx)})


async def check_published_chains(tx: Tx, type: RequestType) -> None:
    """Refuses a schema that rules out a value named by the chain in force, or a scheduled one."""
    for row in await now_or_later(tx, type.key):
        chain = Chain.from_stored(row.chain)
        if type.lines is None and any(step.per for step in chain.flat):
            problem = Phrase("is needed by version %(version)s of the chain", version=row.version)
            raise Invalid.field("lines", problem, code="no_lines")
        try:
            await budget.run(partial(chain.check_conditions, type.context_schema))
        except UnknownChoice as error:
            cause = error.details["errors"][0]["message"]
            problem = Phrase(
                "does not fit version %(number)s of the chain: %(problem)s",
                number=row.version,
                problem=cause,
            )
            raise Invalid.field("context_schema", problem, code=error.code) from None
        except InvalidCondition:
            continue  # An earlier release let it be published, and no schema can mend it.


async def create_draft_type(tx: Tx, caller: Caller, key: str, label: str) -> RequestType:
    caller.require(Permission.REQUEST_TYPE_MANAGE)
    if not await ensure_registered(tx, key):
        raise Conflict(
            Phrase("There is already a request type %(name)r.", name=key), code="key_taken"
        )
    await tx.execute(update_of(key), {"label": label})
    await audit.record(tx, caller, "request_type.changed", key, fields=["label"])
    return await find(tx, key)


async def lock(tx: Tx, key: str) -> None:
    """Changes to a type and to its versions come one at a time, and never to the built-in one."""
    if key == PROPOSAL:
        raise Forbidden(Phrase("This request type is NTF's own, and is fixed."), code="built_in")
    await tx.lock(f"request type {key}")


async def ensure_registered(tx: Tx, key: str, *, draft: bool = True) -> bool:
    """Locks the type, and says whether it is new."""
    await lock(tx, key)
    if await lookup(tx, key):
        return False
    row = RequestType.new(key).model_dump(include={"key", "label", "handlers"})
    await tx.execute(request_types.insert(), row | {"draft": draft, "live_from": None})
    return True


async def go_live(tx: Tx, caller: Caller, key: str, day: date) -> None:
    """From the day on which a published version comes into force, unless it is live before."""
    columns = request_types.c
    not_by_then = columns.retired_at.is_not(None) | columns.live_from.is_(None)
    update = update_of(key).where(not_by_then | (columns.live_from > day))
    if (await tx.execute(update.values(live_from=day, retired_at=None))).rowcount:
        caller.require_seconded(tx.settings)


async def postpone(tx: Tx, key: str, day: date | None) -> None:
    """For a type that is still waiting to go live; with no day, until the next publication."""
    waiting = request_types.c.live_from > today(tx)
    await tx.execute(update_of(key).where(waiting).values(live_from=day))


async def retire(tx: Tx, key: str) -> None:
    await tx.execute(update_of(key), {"retired_at": tx.now})


def check_owner(caller: Caller, type: RequestType) -> None:
    """Keeps a module's own record and the approved context from drifting apart."""
    if type.owner not in (None, caller.service):
        message = Phrase(
            "The request type %(name)s belongs to the service %(service)s; do this there.",
            name=type.key,
            service=type.owner,
        )
        raise Forbidden(message, code="owned_by_service")


async def keys(tx: Tx) -> Sequence[str]:
    return await tx.scalars(sa.select(request_types.c.key))


async def lookup(tx: Tx, key: str) -> RequestType | None:
    row = await tx.first(_BY_KEY, {"key": key})
    return _request_type(tx, row) if row else None


async def find(tx: Tx, key: str) -> RequestType:
    if type := await lookup(tx, key):
        return type
    hint = suggest(key, await keys(tx)) or "."
    raise NotFound(Phrase("There is no request type %(name)r%(hint)s", name=key, hint=hint))


async def all_types(tx: Tx, after: str | None = None) -> list[RequestType]:
    key = request_types.c.key
    query = sa.select(request_types).where(key > (after or "")).order_by(key)
    return [_request_type(tx, row) for row in await tx.all(query)]


async def context_schemas(tx: Tx, keys: Collection[str]) -> dict[str, dict[str, Any] | None]:
    if not keys:
        return {}
    query = sa.select(request_types.c.key, request_types.c.context_schema)
    rows = await tx.all(query.where(request_types.c.key.in_(keys)))
    return {row.key: row.context_schema for row in rows}


def today(tx: Tx) -> date:
    return tx.now.astimezone(tx.settings.zone).date()


def _request_type(tx: Tx, row: Row) -> RequestType:
    if row.retired_at:
        status = TypeStatus.RETIRED
    elif row.live_from and row.live_from <= today(tx):
        status = TypeStatus.LIVE
    else:
        status = TypeStatus.DRAFT if row.draft else TypeStatus.REGISTERED
    return RequestType.model_validate({**row._mapping, "status": status})


def update_of(key: str) -> sa.Update:
    return request_types.update().where(request_types.c.key == key)
