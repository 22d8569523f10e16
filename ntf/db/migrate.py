"""Brings a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from ntf.db import indexes
from ntf.db.connections import libpq_url
from ntf.errors import Forbidden, Unavailable


@contextmanager
def as_owner(url: str) -> Iterator[sa.Connection]:
    """One transaction with the URL's own rights, for migrations and grants."""
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: _connect(url), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        # Under a role named ntf, the default path would make our schema the unnamed one.
        connection.execute(sa.text("SET LOCAL search_path = public"))
        yield connection


def _connect(url: str) -> psycopg.Connection:
    try:
        # A prepared statement would stay behind in a pooler's session.
        return psycopg.connect(libpq_url(url), connect_timeout=5, prepare_threshold=None)
    except psycopg.OperationalError as error:
        raise Unavailable(f"Cannot connect to PostgreSQL: {str(error).splitlines()[0]}") from None


def is_current(url: str) -> bool:
    """Also true of a later release's schema, which a rolling upgrade leaves to this one."""
    with _connect(url) as connection:
        try:
            found = connection.execute("SELECT version_num FROM ntf.alembic_version").fetchone()
        except psycopg.errors.UndefinedTable:
            return False
        except psycopg.errors.InsufficientPrivilege:
            role = connection.info.user
            raise Forbidden(
                f"The role {role} cannot use NTF's schema. Run: GRANT ntf_service TO {role}"
            ) from None
    _, *earlier = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    return found is not None and found[0] not in {script.revision for script in earlier}


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")))
    return config


def upgrade(url: str) -> None:
    """Safe when several machines run it at once. Run again, it finishes an interrupted index."""
    _migrate(url)
    with _connect(url) as builder, _connect(url) as guard:
        indexes.build_missing(builder, guard)


def _migrate(url: str) -> None:
    """All or nothing."""
    with as_owner(url) as connection:
        connection.execute(sa.text("SELECT pg_advisory_xact_lock(hashtext('ntf upgrade'))"))
        try:
            connection.execute(sa.text("CREATE SCHEMA IF NOT EXISTS ntf"))
            command.upgrade(alembic_config(connection), "head")
        except sa.exc.ProgrammingError as error:
            if not isinstance(error.orig, psycopg.errors.InsufficientPrivilege):
                raise
            raise Forbidden(
                f"Cannot migrate: {error.orig.diag.message_primary}. Set NTF_DATABASE_OWNER_URL "
                "to a role that owns the database and, the first time, can create roles."
            ) from None
