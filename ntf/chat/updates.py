"""Keeps each message true: draws its card afresh, and replaces the message if that differs.

A check carries no news, so checks may come late, twice or in any order. One update of a message
is in flight at a time, and each is followed by another check, so the last word is the latest.
"""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.accounts.lookup import Accounts, Setup
from ntf.channels.provider import Answer, Dead, Misconfigured, Permanent, Retry, Sent
from ntf.chat import messages
from ntf.chat.background import Background
from ntf.chat.cards import TaskCard, obstacle_in, task_card
from ntf.chat.tables import chat_messages
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries.lanes import Lanes
from ntf.deliveries.retries import Backoff
from ntf.directory.tables import people
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime

LEASE = timedelta(seconds=45)
_ATTEMPT_SECONDS = 30  # With its wait for a turn. It must end before its lease does.
_GAPS = (1, 5, 30, 120, 300)
_MOST_FAILURES = 2000  # About a week.

_row = chat_messages.c
_ADDRESS = sa.select(people.c.email).where(people.c.id == _row.person_id).scalar_subquery()


async def check_messages(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer. It waits for no platform, so a hung one holds none of its slots."""
    named = _row.id.in_({UUID(entry.body["id"]) for entry in entries})
    query = messages.WITH_HEADING.add_columns(_ADDRESS.label("address_now")).where(named)
    stale = []
    for message in await tx.all(query.order_by(_row.id).with_for_update(of=chat_messages)):
        if message.held_until and message.held_until > tx.now:
            continue  # Whoever holds it has asked for a check when the hold ends.
        readdressed = message.address != message.address_now
        obstacle = obstacle_in(tx, message.channel, readdressed=readdressed)
        task = await task_card(
            runtime, tx, message.person_id, message.task_id, message.heading, obstacle
        )
        if task.digest != message.shown:
            stale.append((message, task))
        elif task.closed and not message.settled:
            await _save(tx, message, settled=True)
    if not stale:
        return
    setups = await runtime.resource(Accounts).setups(tx)
    for message, _ in stale:
        await _save(tx, message, shown=None, held_until=tx.now + LEASE)
    # In case this worker dies with them in hand.
    await messages.check(tx, [message.id for message, _ in stale], tx.now + LEASE)
    for message, task in stale:
        update = _update(runtime, tx.tenant, setups.get(message.channel), message, task)
        runtime.resource(Background).start(update)


async def _update(
    runtime: Runtime, tenant: str, setup: Setup | None, message: Row, task: TaskCard
) -> None:
    answer = await _attempt(setup, message, task)
    async with runtime.resource(Lanes).connections.hold(tenant), runtime.db.tenant(tenant) as tx:
        # What the platform will never take counts as shown, so that it is not offered again.
        if isinstance(answer, Sent | Permanent | Dead) or message.failures >= _MOST_FAILURES:
            await _save(tx, message, shown=task.digest, failures=0, held_until=None)
            await messages.check(tx, [message.id])
        else:
            asked = answer.after if isinstance(answer, Retry) else None
            again = tx.now + Backoff(_GAPS).after(message.failures + 1, asked)
            await _save(tx, message, failures=message.failures + 1, held_until=again)
            await messages.check(tx, [message.id], again)


async def _attempt(setup: Setup | None, message: Row, task: TaskCard) -> Answer:
    if not (setup and setup.routes):
        return Misconfigured("channel_not_set_up")
    # An admin may have entered the same app again under another name.
    route = next((one for one in setup.routes if one.name == message.account), setup.routes[0])
    try:
        async with asyncio.timeout(_ATTEMPT_SECONDS):
            return await route.update(message.reference, task.card)
    except TimeoutError:
        return Retry("provider_timeout")


async def _save(tx: Tx, message: Row, **values: Any) -> None:
    await tx.execute(chat_messages.update().where(_row.id == message.id).values(values))
