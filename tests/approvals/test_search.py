"""The decided list, and searching tasks and requests."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa

from ntf.approvals.commands import Start
from ntf.approvals.reading import inbox, instances
from ntf.approvals.reading.search import Search
from ntf.approvals.tables import tasks
from ntf.approvals.writing.engine import Engine
from ntf.db import migrate
from ntf.directory.tables import people
from tests.approvals.test_delegations import grant
from tests.support.costs import pages_read
from tests.support.desk import Desk, ok
from tests.support.org import Org

NO = {"comment": "No"}
TITLES = {
    "half": "50% off_peak fare",
    "quoted": "O'Neil's \"desk\" C:\\temp & (more):*",
    "german": "Große Straße",
    "greek": "ΟΔΟΣΤΡΩΜΑ",
    "turkish": "İzmir \u0131l\u0131k",
    "hindi": "दिल्ली की यात्रा",
    "chinese": "北京出差报销",
    "french": "Cafe\u0301 du matin",
    "LV-2041": None,
}
FINDS = {
    **dict.fromkeys(["%", "_", "50%", "FF_P", "fare  50"], "half"),
    **dict.fromkeys(["'", '"desk"', "\\", ":\\t", "o'neil's", "&", "):*"], "quoted"),
    **dict.fromkeys(["STRASSE", "GROẞE"], "german"),
    "οδος": "greek",
    "izmir ILIK": "turkish",
    "यात्रा": "hindi",
    **dict.fromkeys(["出差", "销", "京出差报"], "chinese"),
    "CAFÉ": "french",
    **dict.fromkeys(["lv-20", "\uff4c\uff56"], "LV-2041"),
    "émile FARE": "half",
}
_COPIES = sa.text("""
    WITH copies AS MATERIALIZED (
        SELECT gen_random_uuid() AS id, 'Taxi ' || n AS title FROM generate_series(1, :count) n),
    made AS (
        INSERT INTO ntf.instances SELECT r.* FROM ntf.instances i, copies c, jsonb_populate_record(
            i, jsonb_build_object('id', c.id, 'subject', c.id, 'title', c.title)) r
        WHERE i.subject = 'first'
    ),
    begun AS (
        INSERT INTO ntf.timeline SELECT r.* FROM ntf.timeline e, copies c,
            jsonb_populate_record(e, jsonb_build_object('instance_id', c.id)) r
        WHERE e.seq = 1 AND e.instance_id = :first
    )
    INSERT INTO ntf.tasks SELECT r.* FROM ntf.tasks t, copies c,
        jsonb_populate_record(t, jsonb_build_object('id', c.id, 'instance_id', c.id)) r
    WHERE t.instance_id = :first
""")


async def file(tx, subject, title):
    start = Start(request_type="device", subject=subject, title=title, requester="eve")
    return (await Engine(tx, "device", subject).start(start)).change.instance


async def rename(tx, person, name):
    await tx.execute(people.update().where(people.c.id == person).values(name=name))


async def subjects(desk, person, path, **params):
    page = ok(await desk.call(person, "GET", path, params=params))
    return [item["subject"] for item in page["items"]]


async def test_words_are_plain_text_in_any_script_and_case(idle_org):
    desk = await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        await rename(tx, "eve", "Émile Zola")
        for subject, title in TITLES.items():
            await file(tx, subject, title)

    for path in ("/tasks", "/instances"):
        found = {q: await subjects(desk, "max", path, q=q) for q in FINDS}
        assert found == {q: [subject] for q, subject in FINDS.items()}
        for q in ("f%e", "f_re", "fare straße", "\\\\"):
            assert await subjects(desk, "max", path, q=q) == []
        for q in ("ZOL", " ", "\u200d"):
            assert len(await subjects(desk, "max", path, q=q)) == len(TITLES)
        for q in ("x" * 201, "a\0"):
            assert (await desk.call("max", "GET", path, params={"q": q})).status_code == 422
    export = await desk.call("max", "GET", "/instances", params={"q": "%", "format": "csv"})
    assert [row["subject"] for row in csv.DictReader(io.StringIO(export.text))] == ["half"]


async def test_any_part_of_a_long_number_is_found(idle_org):
    desk = await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        await file(tx, "LV-0004207", "Invoice \uff19\uff18765/12345x")
        await file(tx, "LV-0004208", "Invoice 12345")

    for q in ("lv-0004207", "04207", "4207", "07", "98765", "765/12345X"):
        assert await subjects(desk, "ada", "/instances", q=q) == ["LV-0004207"], q
    for q in ("xv-0004207", "00042070", "9876512345"):
        assert await subjects(desk, "ada", "/instances", q=q) == [], q


async def test_a_search_finds_only_what_the_caller_may_read(idle_org):
    desk, other = await Desk.open(idle_org), await Org.create(idle_org.runtime, idle_org.app)
    async with idle_org.tx() as tx:
        await file(tx, "s", "Wheelchair")

    assert await subjects(desk, "ada", "/instances", q="wheel") == ["s"]
    assert await subjects(desk, "pia", "/instances", q="wheel") == []
    assert await subjects(desk, "pia", "/tasks", q="wheel") == []
    assert await subjects(Desk(other, None), "ada", "/instances", q="wheel") == []
    by_key = sa.text("SELECT count(*) FROM ntf.instances_with(CAST(:keys AS tsquery))")
    for org, count in ((idle_org, 1), (other, 0)):
        async with org.tx() as tx:
            assert await tx.scalar(by_key, {"keys": f"'{idle_org.tenant}:WHE'"}) == count


async def test_a_common_word_is_found_by_every_way_to_read(idle_org):
    await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        first = await file(tx, "first", "Taxi")
        await tx.execute(_COPIES, {"count": 100, "first": first.id})
        ids = await tx.scalars(sa.select(tasks.c.id).where(tasks.c.id == tasks.c.instance_id))
        closed = "closed_at = now(), status = 'DONE', decision = 'approve'"
        ways = [
            "UPDATE ntf.instances SET requester = 'pia' WHERE id = :id",
            "UPDATE ntf.instances SET initiator = 'pia' WHERE id = :id",
            "UPDATE ntf.tasks SET assignee = 'pia' WHERE id = :id",
            f"UPDATE ntf.tasks SET assignee = 'pia', {closed} WHERE id = :id",
            f"UPDATE ntf.tasks SET closed_by = 'pia', {closed} WHERE id = :id",
            """INSERT INTO ntf.readers (instance_id, person_id, reason)
               VALUES (:id, 'pia', 'WATCHER'), (:id, 'pia', 'ASKED')""",
        ]
        for way, id in zip(ways * 3, ids, strict=False):
            await tx.execute(sa.text(way), {"id": id})
        # Lists take ids from the state, which the copies share.
        own_id = "jsonb_set(state, '{id}', to_jsonb(id))"
        await tx.execute(sa.text(f"UPDATE ntf.instances SET state = {own_id}"))
        assert not await (await Search.of(tx, "taxi")).is_rare(tx)

        async def listed(person, **filters):
            asked = instances.InstanceFilter(**filters)
            page = await instances.list_instances(tx, idle_org.caller(person), asked)
            more = page.next_cursor and await listed(
                person, **filters | {"cursor": page.next_cursor}
            )
            return [instance.id for instance in page.items] + (more or [])

        for person, limit, least in (("pia", 2, 18), ("dana", 60, 90), ("hana", 60, 90)):
            found = await listed(person, q="taxi", limit=limit)
            assert found == await listed(person, limit=200)
            assert len(found) >= least


async def test_decided_has_ones_own_and_delegated_decisions_latest_first(org):
    desk = await Desk.open(org)
    a, b, c, d = [await desk.start("eve", "device", subject=s, title=f"Pen {s}") for s in "wxyz"]
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    for person, instance, action in (("max", b, "approve"), ("pia", c, "reject")):
        ok(await desk.call(person, "POST", f"/tasks/{instance['tasks'][0]['id']}/{action}", NO))
    ok(await desk.call("max", "POST", f"/tasks/{a['tasks'][0]['id']}/send-back", NO))
    ok(await desk.call("eve", "POST", f"/instances/{d['id']}/withdraw"))

    first = ok(await desk.call("max", "GET", "/tasks?state=decided&limit=2"))
    assert [(t["subject"], t["decision"], t["closed_by"]) for t in first["items"]] == [
        ("w", "send_back", "max"),
        ("y", "reject", "pia"),
    ]
    later = {"state": "decided", "cursor": first["next_cursor"]}
    assert await subjects(desk, "max", "/tasks", **later) == ["x"]
    assert await subjects(desk, "max", "/tasks", state="decided", q="pen X") == ["x"]
    (theirs,) = await desk.inbox("pia", state="decided")
    assert (theirs["subject"], theirs["acting_for"], theirs["can_act"]) == ("y", "max", False)
    assert await desk.inbox("eve", state="decided") == []
    assert (await desk.call("eve", "GET", "/tasks", params=later)).status_code == 422


async def test_an_erased_person_is_not_found_by_name_or_title(org):
    desk = await Desk.open(org)
    async with org.tx() as tx:
        await rename(tx, "eve", "Émile Zola")
        instance = await file(tx, "s", "Wheelchair")
    ok(await desk.call("max", "POST", f"/tasks/{instance.tasks[0].id}/reject", NO))

    async def found():
        lists = (("ada", "/instances", {}), ("max", "/tasks", {"state": "decided"}))
        return [
            await subjects(desk, person, path, q=q, **params)
            for person, path, params in lists
            for q in ("zola", "wheelchair")
        ]

    assert await found() == [["s"]] * 4
    async with org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "eve").values(status="INACTIVE"))
    ok(await desk.call("ada", "POST", "/people/eve/erase"))
    assert await found() == [[]] * 4


def test_an_upgrade_finishes_an_interrupted_index(stack):
    which = "indexrelid = 'ntf.tasks_decided'::regclass"
    with psycopg.connect(stack.owner_url, autocommit=True) as owner:
        owner.execute(f"UPDATE pg_index SET indisvalid = false WHERE {which}")
        with ThreadPoolExecutor() as machines:
            list(machines.map(migrate.upgrade, [stack.owner_url] * 2))
        assert owner.execute(f"SELECT indisvalid FROM pg_index WHERE {which}").fetchone() == (True,)


@pytest.mark.parametrize("analysed", [False, True])
async def test_a_search_reads_a_small_part_of_a_long_history(idle_org, analysed):
    await Desk.open(idle_org)
    async with idle_org.tx() as tx:
        first = await file(tx, "first", "Wheelchair")
        decided = {"status": "DONE", "decision": "approve", "closed_by": "max", "closed_at": tx.now}
        await tx.execute(tasks.update().values(decided))
        await tx.execute(people.update().where(people.c.id == "eve").values(manager_id="dana"))
        await tx.execute(_COPIES, {"count": 3000, "first": first.id})
    if analysed:
        with psycopg.connect(idle_org.runtime.config.database_owner_url, autocommit=True) as owner:
            owner.execute("ANALYZE ntf.instances, ntf.tasks")

    approver, stranger = idle_org.caller("max"), idle_org.caller("pia")
    for q, count in {"": 2, "taxi": 2, "wheelchair": 1, "taxi wheel": 0, "zeppelin": 0}.items():
        for read, filters in (
            (inbox.list_tasks, inbox.TaskFilter(state="decided", q=q, limit=2)),
            (instances.list_instances, instances.InstanceFilter(q=q, limit=2)),
        ):
            async with idle_org.tx() as tx:
                page, pages = await pages_read(tx, read(tx, approver, filters))
            assert len(page.items) == count
            assert pages < 300, filters
    async with idle_org.tx() as tx:
        common = instances.InstanceFilter(q="taxi")
        page, pages = await pages_read(tx, instances.list_instances(tx, stranger, common))
    assert (page.items, pages < 300) == ([], True)
