"""One change moves many requests: in batches, with one notice, and looking at no others."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise
from uuid import UUID

import pytest
import sqlalchemy as sa

from ntf.approvals.background import affected, handover
from ntf.approvals.background.summaries import MOST_SINGLE_NOTICES
from ntf.approvals.background.turns import SIGNAL_EVERY
from ntf.approvals.chains import Resolver
from ntf.approvals.commands import Start
from ntf.approvals.rules import steps
from ntf.approvals.tables import instances, tasks
from ntf.approvals.writing import store
from ntf.approvals.writing.engine import Engine
from ntf.notices.tables import notices
from ntf.outbox.tables import outbox
from tests.approvals.test_delegations import grant
from tests.support.costs import statements
from tests.support.desk import HR, MANAGER, Desk, named, ok
from tests.support.notices import Desk as NoticeDesk

MANY = 25
LEFT = {"status": "INACTIVE"}


@pytest.fixture
async def desk(idle_org, monkeypatch):
    monkeypatch.setattr(handover, "BATCH", MOST_SINGLE_NOTICES + 1)
    return await Desk.open(idle_org)


async def file(desk, count=1, request_type="device", requester="eve", **context):
    """As if long ago: nothing about them is left in the outbox."""
    async with desk.org.tx() as tx:
        for n in range(count):
            subject = f"{request_type}-{n}"
            start = Start(
                request_type=request_type, subject=subject, requester=requester, context=context
            )
            assert (await Engine(tx, request_type, subject).start(start)).created
        await tx.execute(outbox.delete())


async def put(desk, path, body):
    ok(await desk.call("omar", "PUT", path, body))


async def follow(desk):
    await desk.org.drain("directory", "handover")


async def open_tasks(desk):
    async with desk.org.tx() as tx:
        return Counter(await tx.scalars(sa.select(tasks.c.assignee).filter_by(closed_at=None)))


async def queued(desk, kind):
    async with desk.org.tx() as tx:
        return await tx.all(outbox.select().filter_by(kind=kind).order_by(outbox.c.available_at))


async def told(desk, person):
    await NoticeDesk(desk.org, None).relay()
    async with desk.org.tx() as tx:
        return await tx.all(notices.select().filter_by(recipient=person).order_by(notices.c.type))


async def test_a_leavers_tasks_move_in_batches_and_their_workflows_hear_in_turn(desk):
    await file(desk, MANY)
    await put(desk, "/people/max", LEFT)

    with statements(desk.org.runtime.db) as sent:
        await desk.org.drain("directory")
        assert await open_tasks(desk) == {"dana": handover.BATCH, "max": MANY - handover.BATCH}
        await follow(desk)

    assert await open_tasks(desk) == {"dana": MANY}
    assert sum("ntf.calendars" in one for one in sent) == 2 * 3, "facts: twice for each batch"
    turns = [entry.available_at for entry in await queued(desk, "signal")]
    assert len(turns) == MANY
    assert min(later - earlier for earlier, later in pairwise(turns)) >= SIGNAL_EVERY
    assert await queued(desk, "refresh") == []


async def test_no_deadline_and_no_handler_waits_for_its_turn(desk, monkeypatch):
    monkeypatch.setattr("ntf.approvals.background.turns.SIGNAL_EVERY", timedelta(days=1))
    await desk.chain(MANAGER | {"remind_after_hours": 1}, key="device")
    await desk.chain(MANAGER, key="overtime")
    await desk.register("overtime")
    await file(desk, 3)
    async with desk.org.tx() as tx:
        # Dana could have approved it, had she been the approver when she filed it.
        start = Start(request_type="overtime", subject="s", requester="eve", initiator="dana")
        await Engine(tx, "overtime", "s").start(start)
    await put(desk, "/people/max", LEFT)
    await follow(desk)

    waits = [
        (entry.body["request_type"], round((entry.available_at - tx.now) / timedelta(hours=1)))
        for entry in await queued(desk, "signal")
    ]
    assert sorted(waits) == [("device", 0), ("device", 1), ("device", 1), ("overtime", 0)]


async def test_a_request_that_is_held_or_fails_is_left_to_its_workflow(desk, monkeypatch):
    await file(desk, 4)
    await put(desk, "/people/max", LEFT)
    reroute = steps.reroute

    def failing(change):
        if change.instance.subject == "device-1":
            raise RuntimeError
        reroute(change)

    monkeypatch.setattr(steps, "reroute", failing)
    async with desk.org.tx() as tx:
        later = "UPDATE ntf.instances SET format = 99 WHERE subject = 'device-2'"
        await tx.execute(sa.text("SET LOCAL ntf.format = 99"))
        await tx.execute(sa.text(later))
    async with desk.org.tx() as tx:
        await tx.execute(instances.select().filter_by(subject="device-0").with_for_update())
        await follow(desk)

    left = sorted(entry.body["subject"] for entry in await queued(desk, "refresh"))
    assert left == ["device-0", "device-1", "device-2"]
    assert await open_tasks(desk) == {"dana": 1, "max": 3}


async def test_a_batch_that_is_not_yet_saved_is_waited_for_like_a_command(desk):
    async with desk.org.tx() as tx:
        await store.count_as_command(tx)
        async with desk.org.tx() as other:
            free = sa.text(f"SELECT pg_try_advisory_xact_lock({store._ROUTING})")
            assert not await other.scalar(free)


@pytest.mark.parametrize(
    ("locale", "title", "cause"),
    [
        ("en", "Now with you: 25 requests to approve", "you, because of a change"),
        ("hi", "अब आपके पास: स्वीकृति के लिए 25 अनुरोध", "संगठन में बदलाव के कारण 25 लंबित"),
    ],
)
async def test_whoever_takes_over_many_tasks_gets_one_notice(desk, locale, title, cause):
    await put(desk, "/people/dana", {"locale": locale})
    await file(desk, MANY)
    await put(desk, "/people/max", LEFT)
    await follow(desk)

    [summary] = await told(desk, "dana")
    assert (summary.title, cause in summary.body) == (title, True)
    assert len(await NoticeDesk(desk.org, None).deliveries("EMAIL")) == 1
    each = await desk.events("ntf.task.reassigned")
    assert [(e["approvers"], e["summarised_for"]) for e in each] == [(["dana"], ["dana"])] * MANY


@pytest.mark.parametrize(
    ("waiting", "types"),
    [(10, {"ntf.task_delegated": 10}), (11, {"ntf.tasks_handed_over": 1})],
)
async def test_a_delegate_hears_of_a_few_tasks_singly_and_of_many_at_once(desk, waiting, types):
    await file(desk, waiting)
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    await desk.org.drain("delegation")

    started, *others = await told(desk, "pia")
    assert (started.type, Counter(n.type for n in others)) == ("ntf.delegation_started", types)
    assert all("standing in for Max" in notice.body for notice in others)


async def test_admins_get_one_alert_when_many_requests_are_blocked(desk):
    await desk.chain(named("pia", use_fallback=False), key="device")
    await file(desk, MANY)
    await put(desk, "/people/pia", LEFT)
    await follow(desk)

    assert [n.title for n in await told(desk, "ada")] == ["Blocked: 25 requests have no approver"]


def holds(role):
    return {"roles": [{"role": role}]}


@pytest.mark.parametrize(
    ("path", "body", "looked_at"),
    [
        ("/people/cleo", holds("finance_admin"), {"payroll_run", "fallen"}),
        ("/people/finn", {"roles": []}, {"payroll_run"}),
        ("/people/hugo", {"location": "Goa"}, {"profile_change", "fallen"}),
        ("/people/ada", {"location": "Goa"}, set()),
        ("/departments/eng", {"head_id": "pia"}, {"headed"}),
        ("/projects/apollo", {"manager_id": "fay"}, {"timesheet"}),
        ("/calendars/Pune", {"timezone": "Asia/Kolkata"}, {"working"}),
    ],
)
async def test_a_change_is_tried_only_on_requests_that_it_could_move(
    desk, monkeypatch, path, body, looked_at
):
    await desk.chain(MANAGER, HR, key="later")
    await desk.chain({"resolver": "DEPARTMENT_HEAD"}, key="headed")
    await desk.chain(MANAGER | {"clock": "WORKING"}, key="working")
    await desk.chain(MANAGER, key="fallen")
    for key in ("later", "headed", "working", "timesheet", "payroll_run", "profile_change"):
        await file(desk, request_type=key, project="apollo")
    await file(desk, request_type="fallen", requester="cleo")
    tried, reroute = set(), steps.reroute
    monkeypatch.setattr(
        steps, "reroute", lambda change: (tried.add(change.instance.request_type), reroute(change))
    )

    await put(desk, path, body)
    await follow(desk)

    assert tried == looked_at


@pytest.mark.parametrize("unknown", ["resolver", "argument"])
async def test_a_step_that_may_read_anything_is_tried_after_any_change(desk, monkeypatch, unknown):
    await desk.chain(named("pia"), key="device")
    await file(desk)
    await file(desk, request_type="overtime")
    if unknown == "resolver":
        monkeypatch.delitem(affected._PART_READ, Resolver.SPECIFIC_USER)
    else:
        monkeypatch.setattr(affected, "_PLAIN_ARGUMENTS", set())

    async with desk.org.tx() as tx:
        found = await affected.Affected.by(tx, [{"people": ["finn"], "lines": []}])
        ids = await found.instances(tx, UUID(int=0), 10)
        types = sa.select(instances.c.request_type).where(instances.c.id.in_(ids))
        assert await tx.scalars(types) == ["device"]


async def test_a_new_holder_of_the_fallback_role_joins_a_step_that_fell_back(desk):
    await file(desk, requester="cleo")
    await put(desk, "/people/pia", holds("hr_manager"))
    await follow(desk)
    assert await open_tasks(desk) == {"hana": 1, "hugo": 1, "pia": 1}
