"""Saving, revoking and reading delegations."""

from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.approvals.delegations.losses import announce_losses
from ntf.approvals.delegations.models import (
    DelegationFilter,
    DelegationInput,
    DelegationView,
    Ending,
    current,
    span_of,
    terms_of,
)
from ntf.approvals.rules.delegation import check_fits, whole_days
from ntf.approvals.tables import delegations, request_types
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid, NotFound
from ntf.ids import new_id
from ntf.outbox.entries import enqueue
from ntf.paging import Page
from ntf.phrases import Phrase
from ntf.values import suggest

DELEGATION_BEGINS = "delegation"
# From this moment, the people named may no longer be able to act on tasks that they were told of.
REACH_CHANGES = "delegation_reach"


async def create_delegation(tx: Tx, caller: Caller, given: DelegationInput) -> DelegationView:
    delegator = given.delegator or caller.person
    if delegator is None or delegator != caller.person:
        caller.require(Permission.DELEGATION_MANAGE)
    if delegator is None:
        raise Invalid.field("delegator", "is required from a service")
    delegation_id = new_id()
    row = await _checked(tx, delegation_id, delegator, given)
    await tx.execute(delegations.insert(), {"id": delegation_id, **row})
    return await _saved(tx, caller, delegation_id, "delegation.created")


async def update_delegation(
    tx: Tx, caller: Caller, delegation_id: UUID, given: DelegationInput
) -> DelegationView:
    old = await _find_own(tx, caller, delegation_id)
    if old.status in ("ENDED", "REVOKED"):
        raise Conflict(
            Phrase("This delegation is %(status)s; make a new one.", status=old.status.lower())
        )
    if given.delegator not in (None, old.delegator):
        raise Invalid.field("delegator", "cannot change; make a new delegation")
    row = await _checked(tx, delegation_id, old.delegator, given)
    reach = ("delegate", "request_types", "starts_at")
    if any(row[name] != getattr(old, name) for name in reach):
        row["announced_at"] = None
    await tx.execute(delegations.update().where(delegations.c.id == delegation_id), row)
    new = await _saved(tx, caller, delegation_id, "delegation.changed", old)
    await enqueue(tx, REACH_CHANGES, {"people": [old.delegate]})
    reason: Ending = "REVOKED" if new.delegate == old.delegate else "REPLACED"
    await announce_losses(tx, caller, old, new, reason)
    return new


async def revoke_delegation(tx: Tx, caller: Caller, delegation_id: UUID) -> None:
    old = await _find_own(tx, caller, delegation_id)
    if old.status != "REVOKED":
        revoke = delegations.update().where(delegations.c.id == delegation_id)
        await tx.execute(revoke, {"revoked_at": tx.now})
        await _revoked(tx, caller, old, "REVOKED")


async def revoke_those_of_leavers(tx: Tx) -> None:
    """The rules ignore them from the first instant; this keeps them from coming back."""
    left = sa.select(people.c.id).where(people.c.status != "ACTIVE")
    sides: dict[str, Ending] = {"delegator": "DELEGATOR_LEFT", "delegate": "DELEGATE_LEFT"}
    for side, reason in sides.items():
        revoke = delegations.update().where(current(tx), delegations.c[side].in_(left))
        for row in await tx.all(revoke.values(revoked_at=tx.now).returning(delegations)):
            await _revoked(tx, Caller(tx.tenant, service="ntf"), _view(tx, row), reason)


async def get_delegation(tx: Tx, caller: Caller, delegation_id: UUID) -> DelegationView:
    query = sa.select(delegations).where(delegations.c.id == delegation_id, _visible_to(caller))
    if (row := await tx.first(query)) is None:
        raise NotFound("There is no such delegation.")
    return _view(tx, row)


async def list_delegations(
    tx: Tx, caller: Caller, filters: DelegationFilter
) -> Page[DelegationView]:
    """Newest first: the caller's own, given and received, or everyone's for an HR admin."""
    query = sa.select(delegations).where(_visible_to(caller))
    if filters.person:
        query = query.where(_involving(filters.person))
    if not filters.include_past:
        query = query.where(current(tx))
    if before := filters.cursor_id():
        query = query.where(delegations.c.id < before)
    rows = await tx.all(query.order_by(delegations.c.id.desc()).limit(filters.limit + 1))
    return filters.page([_view(tx, row) for row in rows], lambda delegation: delegation.id)


async def _checked(tx: Tx, own_id: UUID, delegator: str, given: DelegationInput) -> dict[str, Any]:
    # Two grants saved at once could otherwise close a cycle that neither sees.
    await tx.lock("delegations")
    zone = await _active_persons_zone(tx, "delegator", delegator)
    await _active_persons_zone(tx, "delegate", given.delegate)
    days, most = (given.ends_on - given.starts_on).days + 1, tx.settings.delegation_max_days
    starts_at, ends_at = whole_days(given.starts_on, given.ends_on, zone)
    if days < 1:
        raise Invalid.field("ends_on", Phrase("is before %(field)s", field="starts_on"))
    if days > most:
        problem = Phrase("makes %(days)s days, and the limit is %(most)s", days=days, most=most)
        english = f"makes {days} days; delegation.max_days is {most}"
        raise Invalid.field("ends_on", problem.in_api(english))
    if ends_at <= tx.now:
        raise Invalid.field("ends_on", "is in the past")
    known = await tx.scalars(sa.select(request_types.c.key))
    for key in given.request_types or ():
        if key not in known:
            raise Invalid.field(
                "request_types",
                Phrase("%(name)r is not registered%(hint)s", name=key, hint=suggest(key, known)),
            )

    overlapping = (delegations.c.starts_at < ends_at) & (delegations.c.ends_at > starts_at)
    others = sa.select(delegations).where(current(tx), overlapping, delegations.c.id != own_id)
    row = dict(given) | {
        "delegator": delegator,
        "request_types": sorted(set(given.request_types)) if given.request_types else None,
        "starts_at": starts_at,
        "ends_at": ends_at,
    }
    check_fits(span_of(row), [span_of(other._mapping) for other in await tx.all(others)])
    return row


async def _active_persons_zone(tx: Tx, field: str, person_id: str) -> ZoneInfo:
    person = await tx.first(sa.select(people).where(people.c.id == person_id))
    if person is None:
        raise Invalid.field(
            field, Phrase("there is no person %(name)r", name=person_id), code="unknown_person"
        )
    if person.status != "ACTIVE":
        raise Invalid.field(
            field, Phrase("%(person)s is not active", person=person_id), code="inactive_person"
        )
    return ZoneInfo(person.timezone or tx.settings.timezone)


async def _saved(
    tx: Tx, caller: Caller, delegation_id: UUID, action: str, old: DelegationView | None = None
) -> DelegationView:
    saved = await get_delegation(tx, caller, delegation_id)
    begins = max(saved.starts_at, tx.now)
    await enqueue(tx, DELEGATION_BEGINS, {"id": str(delegation_id)}, not_before=begins)
    await enqueue(tx, REACH_CHANGES, {"people": [saved.delegator]}, not_before=begins)
    await enqueue(tx, REACH_CHANGES, {"people": [saved.delegate]}, not_before=saved.ends_at)
    changed = difference(terms_of(old), terms_of(saved)) if old else {}
    await audit.record(tx, caller, action, str(saved.id), **terms_of(saved), **changed)
    return saved


async def _revoked(tx: Tx, caller: Caller, old: DelegationView, reason: Ending) -> None:
    await audit.record(
        tx, caller, "delegation.revoked", str(old.id), **terms_of(old), reason=reason
    )
    if old.status != "ENDED":
        await enqueue(tx, REACH_CHANGES, {"people": [old.delegate]})
        await announce_losses(tx, caller, old, None, reason)


async def _find_own(tx: Tx, caller: Caller, delegation_id: UUID) -> DelegationView:
    await tx.lock("delegations")  # so that two changes at once each see what the other took away
    delegation = await get_delegation(tx, caller, delegation_id)
    if delegation.delegator != caller.person:
        caller.require(Permission.DELEGATION_MANAGE)
    return delegation


def _visible_to(caller: Caller) -> sa.ColumnElement[bool]:
    if caller.person and not caller.can(Permission.DELEGATION_READ):
        return _involving(caller.person)
    caller.require(Permission.DELEGATION_READ)
    return sa.true()


def _involving(person: str) -> sa.ColumnElement[bool]:
    return (delegations.c.delegator == person) | (delegations.c.delegate == person)


def _view(tx: Tx, row: Row) -> DelegationView:
    running = "SCHEDULED" if tx.now < row.starts_at else "ACTIVE"
    status = "REVOKED" if row.revoked_at else "ENDED" if row.ends_at <= tx.now else running
    return DelegationView.model_validate({**row._mapping, "status": status})
