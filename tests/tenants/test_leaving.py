"""Exporting a tenant, and deleting it."""

import json
import os
from zipfile import ZipFile

import psycopg
import pytest
import sqlalchemy as sa
from temporalio.common import WorkflowIDConflictPolicy

from ntf.attachments.storage import PART_BYTES
from ntf.attachments.tables import attachment_parts
from ntf.db import migrate
from ntf.db.migrations import helpers
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid, NotFound, NtfError, Unavailable
from ntf.tenants import deletion, export, secret_columns
from ntf.tenants.schema import tenant_tables
from ntf.tenants.suspension import resume, suspend
from tests.support.cli import ntf
from tests.support.desk import ok
from tests.support.files import PNG, claim, upload
from tests.support.org import Org
from tests.support.waiting import eventually
from tests.support.webhooks import subscribe

# Found in another way than the product finds them.
TABLES = """
    SELECT table_name FROM information_schema.columns
    WHERE table_schema = 'ntf' AND column_name = 'tenant'
"""


def as_owner(org):
    return migrate.as_owner(org.runtime.config.database_owner_url)


def row_counts(org):
    with as_owner(org) as owner:
        count = "SELECT count(*) FROM ntf.{} WHERE tenant = :key"
        return {
            table: owner.scalar(sa.text(count.format(table)), {"key": org.tenant})
            for table in owner.scalars(sa.text(TABLES)).all()
        }


def rows_in(archive, table):
    return [json.loads(line) for line in archive.read(f"tables/{table}.jsonl").splitlines()]


@pytest.fixture
def later_table(idle_org, monkeypatch):
    """Adds a table as a migration would, with three rows for the tenant."""

    def add(columns):
        with as_owner(idle_org) as owner:
            monkeypatch.setattr(helpers, "run", owner.exec_driver_sql)
            helpers.create_tenant_table("later", f"id serial, {columns}")
            owner.exec_driver_sql("INSERT INTO ntf.later VALUES (%s)", [(idle_org.tenant,)] * 3)

    yield add
    with as_owner(idle_org) as owner:
        owner.exec_driver_sql("DROP TABLE IF EXISTS ntf.later")


async def test_every_column_that_might_hold_a_secret_is_classified(idle_org):
    async with idle_org.tx() as tx:
        tables = await tenant_tables(tx)
    assert secret_columns.unclassified(tables) == [], "Add to ntf/tenants/secret_columns.py"
    for listed in (secret_columns.SECRET, secret_columns.PARTLY_SECRET):
        assert all(set(columns) <= set(tables[table]) for table, columns in listed.items())


async def test_no_export_is_made_while_a_column_is_in_doubt(idle_org, later_table, tmp_path):
    later_table("note text, api_token text, extra jsonb")
    with pytest.raises(Conflict, match=r"whether later\.api_token, later\.extra may"):
        await export.export_tenant(idle_org.runtime, idle_org.tenant, tmp_path / "a.zip")
    assert list(tmp_path.iterdir()) == []


async def test_an_export_has_every_row_and_file_but_no_secret_or_neighbour(
    desk, receiver, tmp_path
):
    org, eve, path = desk.org, await desk.api("eve"), tmp_path / "acme.zip"
    neighbour = await Org.create(org.runtime, org.app)
    content = os.urandom(PART_BYTES + 1)
    file = await upload(eve, content, "बिल.pdf")
    ok(await claim(desk, bill=file, note="two\nlines"))
    hook = await subscribe(org, f"{receiver.url}/PRIVATE?key=PRIVATE")
    keyed = {"headers": {"Idempotency-Key": "1"}}
    ok(await desk.call("omar", "POST", f"/webhooks/{hook['id']}/rotate-secret", **keyed))
    ok(await eve.post("/devices", json={"token": "PRIVATE"}))
    account = {"name": "own", "provider": "expo", "settings": {"access_token": "PRIVATE"}}
    ok(await desk.call("ada", "PUT", "/channels/PUSH", {"providers": [account]}))
    async with org.tx() as tx:
        hidden = await tx.scalars(
            sa.text("""
                SELECT encode(hash, 'hex') FROM ntf.tokens
                UNION ALL SELECT secret FROM ntf.webhook_endpoints
                UNION ALL SELECT old_secrets -> 0 ->> 'secret' FROM ntf.webhook_endpoints
                UNION ALL SELECT accounts -> 0 ->> 'sealed' FROM ntf.channel_setups
                UNION ALL SELECT answer FROM ntf.stored_answers
            """)
        )
    await suspend(org.runtime.db, org.tenant)
    counts = row_counts(org)

    await ntf(org.runtime, "tenant", "export", org.tenant, path)

    with ZipFile(path) as archive:
        exported = set(counts) - secret_columns.TABLES_LEFT_OUT
        assert {t: len(rows_in(archive, t)) for t in exported} == {t: counts[t] for t in exported}
        assert archive.read(f"files/{file}/बिल.pdf") == content
        assert rows_in(archive, "instances")[0]["state"]["context"]["note"] == "two\nlines"
        assert rows_in(archive, "webhook_endpoints")[0]["url"] == receiver.url.removesuffix("/hook")
        assert rows_in(archive, "channel_setups")[0]["accounts"][0]["name"] == "own"
        everything = b"".join(map(archive.read, archive.namelist()))
    unwanted = [*hidden, hook["secret"], "PRIVATE", neighbour.tenant]
    assert [text for text in unwanted if text.encode() in everything] == []
    assert path.stat().st_mode & 0o777 == 0o600


async def test_an_export_is_one_moment_and_an_interrupted_one_spoils_nothing(
    idle_org, tmp_path, monkeypatch
):
    path, write_table = tmp_path / "acme.zip", export._write_table

    async def meanwhile(tx, archive, table, columns):
        async with idle_org.tx() as other:
            await other.execute(people.update().values(name="Renamed"))
        return await write_table(tx, archive, table, columns)

    async def interrupted(*_):
        raise Unavailable("Cut off")

    monkeypatch.setattr(export, "_write_table", meanwhile)
    (tmp_path / "acme.zip.partial").write_text("of a run that was killed")
    await export.export_tenant(idle_org.runtime, idle_org.tenant, path)
    monkeypatch.setattr(export, "_write_table", interrupted)
    with pytest.raises(Unavailable):
        await export.export_tenant(idle_org.runtime, idle_org.tenant, path)

    assert list(tmp_path.iterdir()) == [path]
    with ZipFile(path) as archive:
        assert "Eve" in {person["name"] for person in rows_in(archive, "people")}
    with pytest.raises(Invalid, match=r"Cannot write .*No such file"):
        await export.export_tenant(idle_org.runtime, idle_org.tenant, tmp_path / "no" / "a.zip")


async def test_an_export_replaces_neither_a_pipe_nor_a_link(idle_org, tmp_path):
    pipe, link, target = tmp_path / "pipe", tmp_path / "link", tmp_path / "target"
    os.mkfifo(pipe)
    target.write_text("as it was")
    link.symlink_to(target)

    for path in (pipe, link):
        with pytest.raises(Invalid, match="it is a link, a pipe or a device"):
            await export.export_tenant(idle_org.runtime, idle_org.tenant, path)

    assert pipe.is_fifo()
    assert link.read_text() == "as it was"


async def test_a_damaged_file_is_named_and_the_rest_is_exported(desk, tmp_path):
    org, eve, path = desk.org, await desk.api("eve"), tmp_path / "acme.zip"
    damaged, whole = await upload(eve), await upload(eve, name="..")
    async with org.tx() as tx:
        await tx.execute(attachment_parts.delete().filter_by(attachment_id=damaged))
    with pytest.raises(NtfError, match="could not be read: 1"):
        await ntf(org.runtime, "tenant", "export", org.tenant, path)
    with ZipFile(path) as archive:
        assert json.loads(archive.read("manifest.json"))["missing_files"] == [damaged]
        assert archive.read(f"files/{whole}/file") == PNG


async def test_a_deletion_is_refused_while_an_export_runs(desk, tmp_path, monkeypatch):
    org, path, write = desk.org, tmp_path / "acme.zip", export._write
    file = await upload(await desk.api("eve"), name="bill.png")
    await suspend(org.runtime.db, org.tenant)

    async def after_a_deletion(*args):
        with pytest.raises(Conflict, match="is being exported"):
            await deletion.delete_tenant(org.runtime, org.tenant)
        return await write(*args)

    monkeypatch.setattr(export, "_write", after_a_deletion)
    await export.export_tenant(org.runtime, org.tenant, path)
    with ZipFile(path) as archive:
        assert archive.read(f"files/{file}/bill.png") == PNG


async def test_a_deletion_can_only_go_on_and_leaves_nothing(
    desk, payroll, later_table, monkeypatch
):
    org, eve = desk.org, await desk.api("eve")
    runtime, key, temporal = org.runtime, org.tenant, desk.temporal
    neighbour = await Org.create(runtime, org.app)
    instance = ok(await claim(desk, bill=await upload(eve)))
    ok(await eve.post(f"/instances/{instance['id']}/comments", json={"text": "Soon, please"}))
    later_table("note text")
    ours = [("Approval", f"{key}/leave/unsaved"), ("Delivery", f"delivery:{key}/1")]
    ours.append(("Approval", desk.workflow(instance).id))
    others = [("Approval", f"{key}2/leave/1"), ("Payroll", f"{key}/run/1")]
    for kind, id in ours + others:
        handle = await temporal.start_workflow(
            kind,
            id=id,
            task_queue="nobody",
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        if kind == "Delivery":
            await handle.terminate()

    async def listed():
        return {run.id async for run in temporal.list_workflows() if key in run.id}

    async def all_listed():
        return len(await listed()) == 5

    await eventually(all_listed)
    with pytest.raises(Conflict, match="is active"):
        await deletion.delete_tenant(runtime, key)
    await suspend(runtime.db, key)
    with pytest.raises(Invalid, match="--yes"):
        await ntf(runtime, "tenant", "delete", key)
    before = row_counts(neighbour)

    async def interrupted(*_):
        raise Unavailable("Cut off")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(deletion, "_delete_rows", interrupted)
        await deletion.delete_tenant(runtime, key)
    for going_back in (resume, suspend):
        with pytest.raises(NotFound, match="being deleted"):
            await going_back(runtime.db, key)
    with pytest.raises(Conflict, match="partly deleted"):
        await ntf(runtime, "tenant", "create", key, "--if-missing")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="being deleted"):
        payroll.execute("SELECT ntf.submit(%s, 'approval', '{}')", [key])
    assert (await eve.get("/tasks")).status_code == 401
    assert row_counts(org)["later"] == 3

    monkeypatch.setattr(deletion, "_ROWS_AT_ONCE", 2)
    await ntf(runtime, "tenant", "delete", key, "--yes")

    assert not any(row_counts(org).values())
    assert row_counts(neighbour) == before
    assert await listed() == {id for _, id in others}


async def test_the_service_cannot_empty_the_timeline_of_a_tenant_that_stays(idle_org):
    with pytest.raises(sa.exc.ProgrammingError, match="not being deleted"):
        async with idle_org.tx() as tx:
            await tx.execute(sa.text("SELECT ntf.delete_tenant_rows('timeline', 1)"))
