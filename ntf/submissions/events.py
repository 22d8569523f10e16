"""Modules' domain events, for subscriptions and webhooks."""

import sqlalchemy as sa
from pydantic import BaseModel, Field, field_validator

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.base import Json
from ntf.values import Data, Key, Model, Name

_SUBMIT = sa.text("SELECT duplicate FROM ntf.submit_event(:service, :body)").bindparams(
    sa.bindparam("body", type_=Json)
)


class DomainEvent(Model):
    id: Name
    type: Key
    data: Data = Field(default_factory=dict)

    @field_validator("type")
    @classmethod
    def _not_ours(cls, type: str) -> str:
        if type.startswith("ntf."):
            raise ValueError("the prefix ntf. is kept for NTF's own events")
        return type


class EventReceipt(BaseModel):
    id: str
    duplicate: bool


async def publish_event(tx: Tx, caller: Caller, event: DomainEvent) -> EventReceipt:
    """The first event with an id stands for good. A later one changes nothing."""
    caller.require(Permission.NOTIFY)
    duplicate = await tx.scalar(_SUBMIT, {"service": caller.service or caller.name, "body": event})
    return EventReceipt(id=event.id, duplicate=duplicate)
