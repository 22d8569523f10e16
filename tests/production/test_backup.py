"""The roles, backup and restore of the operator's guide, with no superuser involved."""

import secrets
import subprocess
from io import BytesIO

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

from ntf.access.permissions import Caller
from ntf.attachments import reading, storage
from ntf.db import migrate
from ntf.directory.tables import people
from ntf.runtime import Runtime
from ntf.tenants import NewTenant, create_tenant
from tests.support.files import PNG


async def test_a_plain_owner_can_migrate_dump_and_restore_every_tenant(stack, config, tmp_path):
    def runtime_on(database):
        url = stack.postgres.url("ntf", database)
        return Runtime(config.model_copy(update={"database_url": url}), None)

    password, dump = secrets.token_hex(8), tmp_path / "ntf.dump"
    with psycopg.connect(stack.owner_url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE ntf_owner LOGIN PASSWORD '{password}'")
        for name in ("original", "restored"):
            connection.execute(f"CREATE DATABASE {name} OWNER ntf_owner")
    owner = make_conninfo(stack.owner_url, user="ntf_owner", password=password)
    original, restored = (make_conninfo(owner, dbname=name) for name in ("original", "restored"))
    migrate.upgrade(original)
    with psycopg.connect(make_conninfo(stack.owner_url, dbname="original")) as module:
        module.execute("CREATE TABLE public.leave_requests (id int)")  # The owner cannot read it.
    db = (runtime := runtime_on("original")).db
    for tenant in ("one", "two"):
        await create_tenant(db, NewTenant(key=tenant, admin=f"admin-of-{tenant}"))
    await storage.store(runtime, Caller("two", "admin-of-two"), "bill.png", BytesIO(PNG))
    await db.aclose()

    options = "--format=custom", "--enable-row-security", "--schema=ntf"
    for program, *arguments in (
        ("pg_dump", *options, f"--file={dump}", original),
        ("pg_restore", "--single-transaction", f"--dbname={restored}", dump),
    ):
        subprocess.run([stack.bin_dir / program, *arguments], check=True)  # noqa: ASYNC221

    db = (runtime := runtime_on("restored")).db
    assert migrate.is_current(stack.postgres.url("ntf", "restored"))
    assert set(await db.tenant_keys()) == {"system", "one", "two"}
    async with db.tenant("two") as tx:
        assert await tx.scalars(sa.select(people.c.id)) == ["admin-of-two"]
        [file] = await reading.all_files(tx)
    assert [part async for part in file.parts(runtime)] == [PNG]
    await db.aclose()
