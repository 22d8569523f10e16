"""A delegation as it is given, stored and shown."""

from datetime import date, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.approvals.rules.delegation import Span
from ntf.approvals.tables import delegations
from ntf.db import Tx
from ntf.paging import Paging
from ntf.values import Key, Model, PersonId

# Why a delegation ended before its last day.
Ending = Literal["REVOKED", "REPLACED", "DELEGATOR_LEFT", "DELEGATE_LEFT"]

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2999, 1, 1))]


class DelegationInput(Model):
    delegator: PersonId | None = Field(default=None, description="By default, the caller.")
    delegate: PersonId
    starts_on: Day
    ends_on: Day
    request_types: tuple[Key, ...] | None = Field(default=None, min_length=1, max_length=200)


class DelegationView(BaseModel):
    id: UUID
    delegator: str
    delegate: str
    starts_on: date
    ends_on: date
    request_types: list[str] | None
    starts_at: datetime
    ends_at: datetime
    status: Literal["SCHEDULED", "ACTIVE", "ENDED", "REVOKED"]


class DelegationFilter(Paging):
    person: PersonId | None = Field(default=None, description="As delegator or delegate.")
    include_past: bool = Field(default=False, description="Also those ended or revoked.")


def terms_of(delegation: DelegationView) -> dict[str, Any]:
    return delegation.model_dump(mode="json", include=set(DelegationInput.model_fields))


def span_of(row: Any) -> Span:
    types = row["request_types"] and frozenset(row["request_types"])
    return Span(row["delegator"], row["delegate"], row["starts_at"], row["ends_at"], types)


def current(tx: Tx) -> sa.ColumnElement[bool]:
    return delegations.c.revoked_at.is_(None) & (delegations.c.ends_at > tx.now)
