"""Brings a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from ntf.db.engine import libpq_url


@contextmanager
def as_owner(url: str) -> Iterator[sa.Connection]:
    """One transaction with the URL's own rights, for migrations and grants."""
    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(libpq_url(url), connect_timeout=5),
        poolclass=sa.NullPool,
    )
    with engine.begin() as connection:
        # Under a role named ntf, the default path would make our schema the unnamed one.
        connection.execute(sa.text("SET LOCAL search_path = public"))
        yield connection


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")))
    return config


def upgrade(url: str) -> None:
    """All or nothing, and safe when several machines run it at once."""
    with as_owner(url) as connection:
        connection.execute(sa.text("SELECT pg_advisory_xact_lock(hashtext('ntf upgrade'))"))
        connection.execute(sa.text("CREATE SCHEMA IF NOT EXISTS ntf"))
        command.upgrade(alembic_config(connection), "head")
