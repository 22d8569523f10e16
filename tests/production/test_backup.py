"""The roles, backup and restore of the operator's guide, with no superuser involved."""

import secrets
import subprocess

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

from ntf.db import Database, migrate
from ntf.directory.tables import people
from ntf.tenants import NewTenant, create_tenant


async def test_a_plain_owner_can_migrate_dump_and_restore_every_tenant(stack, tmp_path):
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
    db = Database(stack.postgres.url("ntf", "original"))
    for tenant in ("one", "two"):
        await create_tenant(db, NewTenant(key=tenant, admin=f"admin-of-{tenant}"))
    await db.aclose()

    options = "--format=custom", "--enable-row-security", "--schema=ntf"
    for program, *arguments in (
        ("pg_dump", *options, f"--file={dump}", original),
        ("pg_restore", "--single-transaction", f"--dbname={restored}", dump),
    ):
        subprocess.run([stack.bin_dir / program, *arguments], check=True)  # noqa: ASYNC221

    db = Database(stack.postgres.url("ntf", "restored"))
    assert migrate.is_current(stack.postgres.url("ntf", "restored"))
    assert set(await db.tenant_keys()) == {"system", "one", "two"}
    async with db.tenant("two") as tx:
        assert await tx.scalars(sa.select(people.c.id)) == ["admin-of-two"]
    await db.aclose()
