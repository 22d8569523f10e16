import asyncio

import pytest
import sqlalchemy as sa

from ntf.errors import Unavailable
from ntf.outbox.entries import emit, enqueue
from ntf.outbox.relay import MAX_ATTEMPTS, Relay
from ntf.outbox.tables import outbox
from tests.support.waiting import eventually


async def rows(org, kind="probe"):
    async with org.tx() as tx:
        return await tx.all(sa.select(outbox).where(outbox.c.kind == kind).order_by(outbox.c.id))


async def test_a_running_worker_takes_an_event(org):
    async with org.tx() as tx:
        await emit(tx, "probe.happened", {})

    async def done():
        return [row.status for row in await rows(org, "event")] == ["DONE"]

    assert await eventually(done)


async def test_racing_relays_take_each_entry_once(idle_org):
    seen = []

    async def consume(runtime, tx, entries):
        seen.extend(entry.body["n"] for entry in entries)

    async with idle_org.tx() as tx:
        await enqueue(tx, "probe", *({"n": n} for n in range(350)))
    relay = Relay(idle_org.runtime, {"probe": [consume]})
    while any(
        await asyncio.gather(*(relay.relay_batch(idle_org.tenant, "probe") for _ in range(3)))
    ):
        pass
    assert sorted(seen) == list(range(350))


async def test_an_entry_that_keeps_failing_is_parked_and_holds_up_no_other(idle_org):
    async def consume(runtime, tx, entries):
        if any(entry.body["poison"] for entry in entries):
            raise KeyError("private text")

    async with idle_org.tx() as tx:
        await enqueue(tx, "probe", {"poison": False}, {"poison": True}, {"poison": False})
    for _ in range(MAX_ATTEMPTS):
        await Relay(idle_org.runtime, {"probe": [consume]}).relay_batch(idle_org.tenant, "probe")
        async with idle_org.tx() as tx:
            await tx.execute(outbox.update().values(available_at=tx.now))
    assert [(row.status, row.error) for row in await rows(idle_org)] == [
        ("DONE", None),
        ("PARKED", "KeyError"),
        ("DONE", None),
    ]
    assert [row.body["type"] for row in await rows(idle_org, "event")] == ["ntf.outbox.parked"]


async def test_an_outage_costs_an_entry_no_attempt(idle_org):
    async def consume(runtime, tx, entries):
        raise Unavailable("down")

    async with idle_org.tx() as tx:
        await enqueue(tx, "probe", {})
    with pytest.raises(Unavailable):
        await Relay(idle_org.runtime, {"probe": [consume]}).relay_batch(idle_org.tenant, "probe")
    assert [(row.status, row.attempts) for row in await rows(idle_org)] == [("PENDING", 0)]
