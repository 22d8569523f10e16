"""What every feature builds its tables from."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import SchemaItem

metadata = sa.MetaData(
    schema="ntf",
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    },
)

Timestamp = sa.DateTime(timezone=True)
Json = JSONB(none_as_null=True)


def required(name: str, kind: Any = sa.Text, default: str | None = None) -> sa.Column[Any]:
    """A column that is never null; `default` is SQL."""
    server_default = None if default is None else sa.text(default)
    return sa.Column(name, kind, nullable=False, server_default=server_default)


def optional(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind)


def tenant_table(name: str, *items: SchemaItem, key: tuple[str, ...] = ("id",)) -> sa.Table:
    """A table under row-level security, whose primary key is the tenant and then `key`.

    Queries need not mention the tenant: the policy filters reads, and the default fills inserts.
    Indexes should begin with it. The policy lets only leakproof operators (comparisons of text,
    numbers, times and UUIDs) use an index.
    """
    tenant = required("tenant", default="current_setting('ntf.tenant'::text)")
    return sa.Table(name, metadata, tenant, *items, sa.PrimaryKeyConstraint("tenant", *key))


tenants = tenant_table(
    "tenants",
    required("name"),
    required("settings", Json, "'{}'::jsonb"),
    required("created_at", Timestamp, "now()"),
    # Not among the settings, where an earlier release would refuse a name that it does not know.
    required("own_auditor_role", sa.Boolean, "false"),
    required("later_channels", sa.ARRAY(sa.Text), "'{}'::text[]"),  # enabled, and new since 0.1.0
    required("status", default="'ACTIVE'::text"),
    optional("suspended_at", Timestamp),
    key=(),
)
