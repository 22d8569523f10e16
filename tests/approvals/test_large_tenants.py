"""Reads stay in step with their answer, whatever PostgreSQL believes about a tenant's size."""

import psycopg
import pytest
import sqlalchemy as sa

from ntf.approvals.commands import Start
from ntf.approvals.reading import inbox, instances, standing
from ntf.approvals.writing.engine import Engine
from tests.approvals.test_delegations import grant
from tests.support.costs import pages_read
from tests.support.desk import Desk, ok
from tests.support.org import Org

TASKS = 1000
PEOPLE = 5000
DEPTH = 200

_COPY_THE_REQUEST = sa.text("""
    WITH copies AS MATERIALIZED (SELECT gen_random_uuid() AS id FROM generate_series(2, :count)),
    made AS (
        INSERT INTO ntf.instances SELECT r.* FROM ntf.instances i, copies c,
            jsonb_populate_record(i, jsonb_build_object('id', c.id, 'subject', c.id)) r
    ),
    begun AS (
        INSERT INTO ntf.timeline SELECT r.* FROM ntf.timeline e, copies c,
            jsonb_populate_record(e, jsonb_build_object('instance_id', c.id)) r WHERE e.seq = 1
    )
    INSERT INTO ntf.tasks SELECT r.* FROM ntf.tasks t, copies c,
        jsonb_populate_record(t, jsonb_build_object('id', c.id, 'instance_id', c.id)) r
""")
# p1 heads a line down to p:depth. Everyone else reports to Omar.
_A_DEEP_LINE = sa.text("""
    INSERT INTO ntf.people (id, name, manager_id)
    SELECT 'p' || n, 'Person', CASE WHEN n BETWEEN 2 AND :depth THEN 'p' || n - 1 ELSE 'omar' END
    FROM generate_series(1, :count) n
""")


def analyse(org):
    with psycopg.connect(org.runtime.config.database_owner_url, autocommit=True) as owner:
        owner.execute("ANALYZE ntf.people, ntf.instances, ntf.tasks, ntf.timeline")


async def file(tx, requester):
    start = Start(request_type="device", subject="s", requester=requester)
    return (await Engine(tx, "device", "s").start(start)).change.instance


@pytest.fixture(params=["empty", "unknown", "fresh"])
async def statistics(request, idle_org):
    """Call it once the rows are in. Stale ones know no requests, or only another tenant's."""
    await Desk.open(idle_org)
    if request.param == "unknown":
        other = await Org.create(idle_org.runtime, idle_org.app)
        await Desk.open(other)
        async with other.tx() as tx:
            await file(tx, "eve")
            await tx.execute(_COPY_THE_REQUEST, {"count": 300})
    analyse(idle_org)
    return lambda: request.param == "fresh" and analyse(idle_org)


async def test_a_delegates_reads_cost_a_few_pages_for_each_waiting_task(idle_org, statistics):
    desk, pia, page = Desk(idle_org, None), idle_org.caller("pia"), {"limit": 10}
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    async with idle_org.tx() as tx:
        instance = await file(tx, "eve")
    task = instance.tasks[0].id
    reads = {
        "inbox": lambda tx: inbox.list_tasks(tx, pia, inbox.TaskFilter(**page)),
        "team": lambda tx: inbox.list_tasks(tx, pia, inbox.TaskFilter(team="dana", **page)),
        "requests": lambda tx: instances.list_instances(tx, pia, instances.InstanceFilter(**page)),
        "count": lambda tx: standing.count_waiting(tx, pia),
        "task": lambda tx: inbox.get_task(tx, pia, task),
        "request": lambda tx: instances.get_instance(tx, pia, instance.id),
        "outcome": lambda tx: standing.outcomes_of(tx, pia, [task]),
    }
    for read in reads.values():
        async with idle_org.tx() as tx:
            for _ in range(12):  # A connection keeps the plan of a statement that it sees often.
                await read(tx)
    async with idle_org.tx() as tx:
        await tx.execute(_COPY_THE_REQUEST, {"count": TASKS})
    statistics()

    found, pages = {}, {}
    for name, read in reads.items():
        async with idle_org.tx() as tx:
            found[name], pages[name] = await pages_read(tx, read(tx))

    assert [len(found[name].items) for name in ("inbox", "team", "requests")] == [10] * 3
    assert (found["count"], found["task"].can_act) == (TASKS, True)
    assert max(pages.values()) < 6 * TASKS, pages


async def test_a_deep_line_costs_a_look_up_for_each_person_in_it(idle_org, statistics):
    async with idle_org.tx() as tx:
        await tx.execute(_A_DEEP_LINE, {"count": PEOPLE, "depth": DEPTH})
        await file(tx, f"p{DEPTH}")
    statistics()

    top, last = idle_org.caller("p1"), idle_org.caller(f"p{DEPTH - 1}")
    async with idle_org.tx() as tx:
        for read in (
            lambda: instances.list_instances(tx, top, instances.InstanceFilter()),
            lambda: inbox.list_tasks(tx, last, inbox.TaskFilter(team="p1")),
        ):
            found, pages = await pages_read(tx, read())
            assert len(found.items) == 1
            assert pages < 6 * DEPTH


async def test_a_team_costs_a_look_up_for_each_person_though_all_have_one_manager(idle_org):
    below = sa.text("SELECT ntf.people_below(ARRAY['omar'])")
    async with idle_org.tx() as tx:
        await tx.execute(_A_DEEP_LINE, {"count": 1000, "depth": 1})
    # What ANALYZE finds where this is the only tenant, whatever other tests have left here.
    with psycopg.connect(idle_org.runtime.config.database_owner_url, autocommit=True) as owner:
        owner.execute("ALTER TABLE ntf.people ALTER manager_id SET (n_distinct = 1)")
        owner.execute("ANALYZE ntf.people")
        owner.execute("ALTER TABLE ntf.people ALTER manager_id RESET (n_distinct)")
    async with idle_org.tx() as tx:
        found, pages = await pages_read(tx, tx.scalars(below))
    analyse(idle_org)

    assert len(found) == 1000
    assert pages < 6 * len(found)
