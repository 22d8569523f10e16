"""First attempts, which the test relays itself: no worker serves the tenant."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from activities.deliveries import sender_for
from ntf.channels.accounts import pacing
from ntf.channels.provider import Pace, Retry, Sent
from ntf.deliveries import lanes, starting
from ntf.deliveries.first_attempts import FirstAttempts
from ntf.deliveries.queue import FIRST_ATTEMPT, WORKFLOW
from ntf.deliveries.tables import deliveries
from ntf.outbox.relay import Relay
from ntf.outbox.tables import outbox
from tests.support.deliveries import stored
from tests.support.desk import Desk
from tests.support.sending import plan
from tests.support.waiting import eventually


class Worker:
    def __init__(self, org):
        self.org = org
        self.attempts = FirstAttempts(org.runtime, sender_for)

    async def relay(self):
        relay = Relay(self.org.runtime, {FIRST_ATTEMPT: [self.attempts.take]})
        return await relay.relay_batch(self.org.tenant, FIRST_ATTEMPT)


@pytest.fixture
async def worker(acme, monkeypatch):
    abrupt = acme.runtime.config.model_copy(update={"shutdown_seconds": 0})
    monkeypatch.setattr(acme.runtime, "config", abrupt)
    started = Worker(acme)
    yield started
    await started.attempts.aclose()


async def never(message):
    await asyncio.Event().wait()


async def outbox_comes_to(org, *kinds):
    async def has():
        async with org.tx() as tx:
            return await tx.scalars(sa.select(outbox.c.kind)) == list(kinds)

    await eventually(has)


async def leases_lapse(org):
    async with org.tx() as tx:
        await tx.execute(outbox.update().values(available_at=tx.now))
        await tx.execute(deliveries.update().filter_by(status="SENDING"), {"leased_until": tx.now})


async def test_a_lone_email_is_sent_with_no_workflow(acme, provider, worker):
    await plan(acme)
    assert await starting.repair(acme.runtime, acme.tenant) == 0
    await worker.relay()
    await outbox_comes_to(acme)
    assert [row.status for row in await stored(acme)] == ["SENT"]


async def test_a_retry_earns_a_workflow(acme, provider, worker):
    provider.answers = [Retry("busy"), Sent()]
    await plan(acme, 2)
    await worker.relay()
    await outbox_comes_to(acme, WORKFLOW)
    assert [row.status for row in await stored(acme)] == ["PENDING", "SENT"]


async def test_what_is_held_goes_straight_to_a_workflow(acme):
    await plan(acme, not_before=datetime.now(UTC) + timedelta(hours=1))
    await outbox_comes_to(acme, WORKFLOW)


async def test_another_worker_sends_what_a_dead_one_had_in_hand(acme, provider, worker):
    provider.answers = [never, Sent()]
    await plan(acme)
    await worker.relay()
    await eventually(lambda: stored(acme, status="SENDING"))
    await eventually(lambda: asyncio.sleep(0, provider.messages))
    await worker.attempts.aclose()

    other = Worker(acme)
    assert await other.relay() == 0
    await leases_lapse(acme)
    assert await other.relay() == 1
    await outbox_comes_to(acme)
    first, second = provider.messages
    assert first.id == second.id
    assert [row.status for row in await stored(acme)] == ["SENT"]


async def test_a_batch_that_a_crowded_lane_turns_away_is_sent_later(
    acme, provider, worker, monkeypatch
):
    monkeypatch.setattr(lanes, "BATCHES_PER_LANE", 1)
    await plan(acme)
    await plan(acme)
    await worker.relay()
    await outbox_comes_to(acme, FIRST_ATTEMPT)
    await leases_lapse(acme)
    await worker.relay()
    await outbox_comes_to(acme)
    assert len(provider.messages) == 2


async def test_priority_mail_does_not_queue_behind_bulk(acme, provider, worker):
    async def stalls_on_bulk(message):
        return Sent() if message.title == "Approval needed" else await never(message)

    provider.answers = [stalls_on_bulk]
    await plan(acme, 150)
    await worker.relay()
    await eventually(lambda: stored(acme, status="SENDING"))
    [task] = await plan(acme, content={"title": "Approval needed"}, priority=True)
    await worker.relay()
    assert [row.notice_id for row in await eventually(lambda: stored(acme, status="SENT"))] == [
        task
    ]


async def test_priority_mail_takes_the_next_turn_of_a_pace_that_bulk_has_used_up(
    acme, provider, worker, monkeypatch
):
    monkeypatch.setattr(provider, "default_pace", lambda: Pace(per_minute=1))
    monkeypatch.setattr(pacing, "_MINUTE", 3)
    monkeypatch.setattr(pacing, "_TRANSIT_SECONDS", -1)
    monkeypatch.setattr(pacing, "PATIENCE_SECONDS", 0)
    await plan(acme, 5)
    await worker.relay()
    await outbox_comes_to(acme, WORKFLOW)
    await plan(acme, content={"title": "Approval needed"}, priority=True)
    await worker.relay()

    await outbox_comes_to(acme, WORKFLOW)
    assert provider.messages[-1].title == "Approval needed"
    assert await stored(acme, status="PENDING", reason="paced")


async def test_a_tasks_mail_has_priority(acme):
    await (await Desk.open(acme)).start()
    await acme.drain("event")
    async with acme.tx() as tx:
        waiting = await tx.scalars(sa.select(outbox.c.body).filter_by(kind=FIRST_ATTEMPT))
    assert waiting == [{"lane": "EMAIL/priority"}]
