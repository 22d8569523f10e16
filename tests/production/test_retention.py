import asyncio
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from activities import upkeep
from ntf import sweeps
from ntf.approvals.background import retention as receipts
from ntf.approvals.background.submissions import start_submitted
from ntf.approvals.tables import commands
from ntf.db import migrate
from ntf.ids import new_id
from ntf.notices import retention as notices_retention
from ntf.notices.tables import notice_requests
from ntf.outbox import retention as outbox_retention
from ntf.outbox.relay import Relay
from ntf.outbox.tables import outbox
from tests.support.desk import HR, MANAGER, Desk, ok
from tests.support.org import Org

TABLES = sa.text("SELECT tablename FROM pg_tables WHERE schemaname = 'ntf'")
MANUAL = Path(__file__).parents[2] / "docs/reference/retention.md"


def days_on(days):
    return datetime.now(UTC) + timedelta(days=days)


def documented(heading):
    """The tables that the first column names, in rows that go on to say when or why."""
    section = MANUAL.read_text().partition(f"## {heading}\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\|([^|]+)\| \w.+\|$", section, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", "".join(cells)))


async def statements_of(org, work):
    said, engine = [], org.runtime.db.engine.sync_engine

    def note(connection, cursor, statement, *_):
        said.append(statement)

    sa.event.listen(engine, "before_cursor_execute", note)
    try:
        await work
    finally:
        sa.event.remove(engine, "before_cursor_execute", note)
    return "\n".join(said)


async def add_requests(org, count, days_old, **columns):
    row = {"service": "payroll", "kind": "notification", "body": {}, "outcome": "ACCEPTED"}
    row |= {"created_at": days_on(-days_old), **columns}
    rows = [row | {"id": (id := new_id()), "repeat_key": str(id)} for _ in range(count)]
    async with org.tx() as tx:
        await tx.execute(notice_requests.insert(), rows)
    return [row["id"] for row in rows]


async def test_every_table_is_pruned_or_has_a_stated_reason_to_stay(idle_org):
    pruning = upkeep._visit(idle_org.runtime, [idle_org.tenant], upkeep.PRUNES)
    said = await statements_of(idle_org, pruning)
    pruned = set(re.findall(r"(?:DELETE FROM|UPDATE) ntf\.(\w+)", said))
    with migrate.as_owner(idle_org.runtime.config.database_owner_url) as owner:
        tables = set(owner.scalars(TABLES))

    assert pruned == documented("What is pruned")
    assert tables == pruned | documented("What stays"), f"Say which it is, in {MANUAL.name}"


async def test_pruning_reads_neither_what_is_new_nor_what_stays_for_good(idle_org, monkeypatch):
    monkeypatch.setattr(sweeps, "BATCH", 2)
    await add_requests(idle_org, 20, days_old=900, body=None)
    await add_requests(idle_org, 2, days_old=200, outcome="PENDING")
    old = await add_requests(idle_org, 3, days_old=190)
    await add_requests(idle_org, 20, days_old=10)

    pruning = notices_retention.prune(idle_org.runtime, idle_org.tenant)
    said = await statements_of(idle_org, pruning)

    assert said.count("UPDATE ntf.notice_requests") == 3
    blank = sa.select(notice_requests.c.id).where(notice_requests.c.body.is_(None))
    async with idle_org.tx() as tx:
        assert (await tx.scalars(blank.order_by(notice_requests.c.id)))[20:] == old


async def test_a_locked_row_is_left_for_the_next_run(idle_org):
    held, _ = await add_requests(idle_org, 2, days_old=190)
    async with idle_org.tx() as tx, asyncio.timeout(10):
        await tx.execute(notice_requests.select().filter_by(id=held).with_for_update())
        assert await notices_retention.prune(idle_org.runtime, idle_org.tenant) == 1
    assert await notices_retention.prune(idle_org.runtime, idle_org.tenant) == 1


async def test_the_requests_that_a_modules_event_made_leave_no_row(idle_org):
    await add_requests(idle_org, 1, days_old=190, kind="event", service="payroll/subscription:1")
    await notices_retention.prune(idle_org.runtime, idle_org.tenant)
    async with idle_org.tx() as tx:
        assert await tx.all(notice_requests.select()) == []


async def test_a_small_tenant_is_pruned_between_the_batches_of_a_large_one(idle_org, monkeypatch):
    monkeypatch.setattr(sweeps, "BATCH", 2)
    monkeypatch.setattr(upkeep, "_TENANTS_AT_ONCE", 1)
    small, finished = await Org.create(idle_org.runtime, idle_org.app), []
    await add_requests(idle_org, 6, days_old=190)
    await add_requests(small, 1, days_old=190)

    async def prune(runtime, tenant):
        finished.append(await notices_retention.prune(runtime, tenant))
        return 0

    await upkeep._visit(idle_org.runtime, [idle_org.tenant, small.tenant], {"notices": prune})
    assert finished == [1, 6]


async def test_a_processed_entry_goes_after_a_day_unless_something_still_reads_it(idle_org):
    def event(type, **data):
        return {"kind": "event", "body": {"type": type, "data": data}}

    start = {"kind": "approval", "service": "leave", "body": {"requester": "eve"}}
    entries = {
        "event": event("ntf.task.created", context={"days": 2}),
        "module's event": event("parcel.sent", delivery_id="7") | {"service": "post"},
        "signal": {"kind": "signal", "body": {}},
        "waiting": event("ntf.task.created") | {"status": "PENDING"},
        "parked": event("ntf.task.created") | {"status": "PARKED"},
        "refusal": event("ntf.instance.refused"),
        "failure": event("ntf.message.failed", delivery_id="7"),
        "started": start | {"outcome": {"instance_id": "1", "status": "RUNNING"}},
        "not started": start | {"outcome": {"code": "invalid", "detail": "Eve has left"}},
    }
    names = {new_id(): name for name in entries}
    async with idle_org.tx() as tx:
        for id, name in names.items():
            await tx.execute(outbox.insert(), {"id": id, "status": "DONE"} | entries[name])

    async def left_after(days):
        await outbox_retention.prune(idle_org.runtime, idle_org.tenant, days_on(days))
        async with idle_org.tx() as tx:
            return {names[row.id]: row.body for row in await tx.all(outbox.select())}

    bodies = {name: entry["body"] for name, entry in entries.items()}
    read = ("waiting", "parked", "refusal", "failure", "not started")
    assert await left_after(0.9) == bodies
    for days in (1.1, 179):
        assert await left_after(days) == {name: bodies[name] for name in read} | {"started": {}}
    assert set(await left_after(181)) == {"waiting", "parked"}


async def test_an_outcome_is_kept_as_long_though_its_submission_waited(idle_org):
    waited = {"id": new_id(), "kind": "approval", "body": {}, "available_at": days_on(-200)}
    async with idle_org.tx() as tx:
        await tx.execute(outbox.insert(), waited)
    relay = Relay(idle_org.runtime, {"approval": [start_submitted]})
    await relay.relay_batch(idle_org.tenant, "approval")

    assert await outbox_retention.prune(idle_org.runtime, idle_org.tenant, days_on(179)) == 0
    assert await outbox_retention.prune(idle_org.runtime, idle_org.tenant, days_on(181)) == 1


async def test_only_the_receipts_that_no_caller_can_repeat_go_and_only_once_finished(org):
    desk = await Desk.open(org)
    await desk.chain(MANAGER, HR)
    by_http, by_signal, still_open = [await desk.start() for _ in range(3)]

    async def approve_with_key():
        path = f"/tasks/{by_http['tasks'][0]['id']}/approve"
        return ok(await desk.call("max", "POST", path, {}, headers={"Idempotency-Key": "k"}))

    await approve_with_key()
    await desk.decide("hana", by_http)
    await desk.decide("max", still_open)
    await desk.workflow(by_signal).signal("approve", {"actor": "max", "command_id": "mine"})
    await desk.workflow(by_signal).signal("approve", {"actor": "hana"})
    for closed in (by_http, by_signal):
        await desk.workflow(closed).result()

    assert await receipts.prune(org.runtime, org.tenant, days_on(179)) == 0
    assert await receipts.prune(org.runtime, org.tenant, days_on(181)) == 2
    async with org.tx() as tx:
        left = {(str(row.instance_id), row.unkeyed) for row in await tx.all(commands.select())}
    assert left == {(by_http["id"], False), (by_signal["id"], False), (still_open["id"], True)}
    assert await approve_with_key() == ok(
        await desk.call("max", "GET", f"/instances/{by_http['id']}")
    )
