"""What looks at every tenant costs nothing for each one that is quiet."""

import asyncio
from datetime import timedelta

import pytest

from activities import upkeep
from ntf.channels.tables import awaited_receipts
from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery
from ntf.errors import Unavailable
from ntf.observability.backlog import measure_backlog
from ntf.outbox.entries import enqueue
from ntf.tenants.suspension import resume, suspend
from tests.support.costs import statements
from tests.support.desk import Desk
from tests.support.org import Org


async def test_the_backlog_takes_the_same_statements_for_more_tenants(idle_runtime):
    with statements(idle_runtime.db) as few:
        before = await measure_backlog(idle_runtime.db)
    for _ in range(3):
        async with (await Org.create(idle_runtime, None)).tx() as tx:
            await queue.schedule(tx, [NewDelivery(channel="SMS", type="any")])
            await enqueue(tx, "any", {})
    with statements(idle_runtime.db) as more:
        after = await measure_backlog(idle_runtime.db)

    assert more == few
    assert after.due_deliveries["SMS"] == before.due_deliveries["SMS"] + 3


async def test_repair_visits_only_tenants_with_open_work(idle_runtime, idle_app, monkeypatch):
    quiet, asking, sending = [await Org.create(idle_runtime, idle_app) for _ in range(3)]
    await (await Desk.open(asking)).start()
    async with sending.tx() as tx:
        await queue.schedule(tx, [NewDelivery(channel="EMAIL", type="any")])
    visited = []

    async def note(_, tenant):
        visited.append(tenant)
        await asyncio.sleep(0)
        return 1

    monkeypatch.setattr(upkeep, "REPAIRS", {"noted": note})
    assert await upkeep.repair_all(idle_runtime) == {"noted": len(visited)}
    assert [visited.count(org.tenant) for org in (quiet, asking, sending)] == [0, 1, 1]


async def test_only_tenants_with_a_receipt_due_are_asked(idle_runtime, monkeypatch):
    orgs = _, early, due, suspended = [await Org.create(idle_runtime, None) for _ in range(4)]
    sent = dict.fromkeys(["reference", "channel", "account", "message_id", "address"], "any")
    for org, hours in ((early, 1), (due, 0), (suspended, 0)):
        async with org.tx() as tx:
            due_at = tx.now + timedelta(hours=hours)
            await tx.execute(awaited_receipts.insert(), sent | {"due_at": due_at})
    await suspend(idle_runtime.db, suspended.tenant)
    visited = []

    async def note(runtime, tenant):
        async with runtime.db.tenant(tenant):
            visited.append(tenant)
        return 1

    monkeypatch.setattr(upkeep, "check_receipts", note)
    await upkeep.check_all_receipts(idle_runtime)
    await resume(idle_runtime.db, suspended.tenant)
    assert [visited.count(org.tenant) for org in orgs] == [0, 0, 1, 1]


async def test_a_slow_tenant_keeps_no_other_waiting_for_upkeep(idle_org):
    waiting = set(await idle_org.runtime.db.tenant_keys())
    everyone, all_begun = len(waiting), asyncio.Event()

    async def chore(_, tenant):
        waiting.remove(tenant)
        if not waiting:
            all_begun.set()
        if len(waiting) == everyone - 1:
            await all_begun.wait()
        return 1

    async with asyncio.timeout(10):
        assert await upkeep.for_every_tenant(idle_org.runtime, {"n": chore}) == {"n": everyone}


async def test_an_outage_ends_upkeep_as_an_outage(idle_org):
    async def chore(*_):
        raise Unavailable("Temporal is down.")

    with pytest.raises(Unavailable, match="Temporal is down"):
        await upkeep.for_every_tenant(idle_org.runtime, {"any": chore})


async def test_only_a_tenant_that_still_exists_can_fail_its_upkeep(idle_org):
    async def chore(runtime, tenant):
        async with runtime.db.tenant(tenant):
            return 1 / 0

    visited = await upkeep._visit(idle_org.runtime, ["deleted", idle_org.tenant], {"n": chore})
    assert visited == {"n": 0, "failures": 1}
