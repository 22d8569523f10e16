import importlib
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import ntf
from ntf.db import Database, migrate
from ntf.db.base import metadata
from ntf.directory.tables import people
from tests.support.org import Org

# Tables that hold no tenant's data.
SHARED = {"alembic_version", "notice_types", "secret_check", "secret_uses"}

UNPROTECTED = sa.text("""
    SELECT relname FROM pg_class c
    WHERE relnamespace = 'ntf'::regnamespace AND relkind IN ('r', 'p')
      AND NOT (relrowsecurity AND relforcerowsecurity AND EXISTS (
          SELECT FROM pg_policy WHERE polrelid = c.oid AND polname = 'tenant'))
""")


def test_migrations_build_exactly_the_declared_tables(stack):
    root = Path(ntf.__file__).parent
    for file in root.rglob("tables.py"):
        importlib.import_module(".".join(("ntf", *file.relative_to(root).parent.parts, "tables")))
    options = {
        "include_schemas": True,
        "include_name": lambda name, kind, _: kind != "schema" or name == "ntf",
        "version_table_schema": "ntf",
        "compare_server_default": True,
    }
    with migrate.as_owner(stack.owner_url) as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_every_tenant_table_forces_row_level_security(stack):
    with migrate.as_owner(stack.owner_url) as connection:
        connection.execute(sa.text("CREATE TABLE ntf.planted (tenant text)"))
        assert set(connection.scalars(UNPROTECTED)) - SHARED == {"planted"}
        connection.execute(sa.text("DROP TABLE ntf.planted"))


async def test_a_tenant_neither_sees_nor_writes_anothers_rows(idle_org):
    other = await Org.create(idle_org.runtime, idle_org.app)
    async with idle_org.tx() as tx:
        assert set(await tx.scalars(sa.select(people.c.tenant))) == {idle_org.tenant}
    with pytest.raises(sa.exc.ProgrammingError, match="row-level security"):
        async with idle_org.tx() as tx:
            await tx.execute(people.insert(), {"tenant": other.tenant, "id": "x", "name": "X"})


async def test_a_superusers_url_still_sees_no_rows_outside_a_tenant(idle_org):
    database = Database(idle_org.runtime.config.database_owner_url)
    async with database.unscoped() as connection:
        assert await connection.scalar(sa.select(sa.func.count()).select_from(people)) == 0
    await database.aclose()
