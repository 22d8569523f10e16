"""Telling people that a delegation has ended, or gives them less than it did."""

from datetime import datetime

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.delegations.models import (
    DelegationView,
    Ending,
    current,
    span_of,
    terms_of,
)
from ntf.approvals.rules.facts import MAX_HOPS
from ntf.approvals.tables import delegations
from ntf.db import Tx
from ntf.outbox.entries import emit


async def announce_losses(
    tx: Tx, caller: Caller, old: DelegationView, new: DelegationView | None, reason: Ending
) -> None:
    """To the delegate, and to those who used the delegator's tasks through them."""
    after = await _reach(tx, new) if new else []
    for before, via in await _reach(tx, old):
        left = [kept for kept, _ in after if kept.delegate == before.delegate]
        if not left:
            await _announce(tx, caller, "ntf.delegation.ended", before, via=via, reason=reason)
        elif all(_takes_away(before, kept, tx.now) for kept in left):
            await _announce(tx, caller, "ntf.delegation.reduced", left[0], via=via)


async def _reach(
    tx: Tx, given: DelegationView, via: tuple[str, ...] = ()
) -> list[tuple[DelegationView, tuple[str, ...]]]:
    """What a delegation gives each person that it passes on to, with the delegates in between."""
    reached = [(given, via)]
    onward = sa.select(delegations).where(current(tx), delegations.c.delegator == given.delegate)
    for row in await tx.all(onward) if len(via) + 1 < MAX_HOPS else ():
        if shared := span_of(dict(given)).shared_with(span_of(row._mapping)):
            part = {
                "delegate": row.delegate,
                "starts_on": max(given.starts_on, row.starts_on),
                "ends_on": min(given.ends_on, row.ends_on),
                "starts_at": shared.starts_at,
                "ends_at": shared.ends_at,
                "request_types": shared.request_types and sorted(shared.request_types),
            }
            reached += await _reach(tx, given.model_copy(update=part), (*via, given.delegate))
    return reached


def _takes_away(old: DelegationView, new: DelegationView, now: datetime) -> bool:
    """Whether a request type, or a day that is still to come, is no longer covered."""
    fewer_types = new.request_types is not None and (
        old.request_types is None or not set(old.request_types) <= set(new.request_types)
    )
    put_off = new.starts_on > old.starts_on and new.starts_at > now
    return fewer_types or put_off or new.ends_on < old.ends_on


async def _announce(
    tx: Tx, caller: Caller, event: str, delegation: DelegationView, **more: object
) -> None:
    about = {"delegation_id": delegation.id, "actor": caller.person}
    await emit(tx, event, about | terms_of(delegation) | more)
