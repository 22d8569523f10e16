"""Indexes on large tables, built while the tables stay in use.

A migration's index would keep writers out until the whole upgrade commits. These are built after
that commit, so a query may need one for its speed, but never for its answer.
"""

import time
from typing import Any

import psycopg

_INDEXES = {
    "tasks_decided": "ntf.tasks (tenant, assignee, closed_at, id) WHERE decision IS NOT NULL",
    "tasks_decided_for_others": """
        ntf.tasks (tenant, closed_by, closed_at, id)
        WHERE decision IS NOT NULL AND closed_by <> assignee""",
    "tasks_closed": "ntf.tasks (tenant, assignee, instance_id) WHERE closed_at IS NOT NULL",
    "readers_by_person": "ntf.readers (tenant, person_id, instance_id)",
    "instances_by_initiator": "ntf.instances (tenant, initiator, id) WHERE initiator <> requester",
    "commands_unkeyed": "ntf.commands (tenant, instance_id) WHERE unkeyed",
    "notice_requests_unpruned": """
        ntf.notice_requests (tenant, id) WHERE body IS NOT NULL OR kind = 'event'
    """,
    # Every search reads the whole list of pending entries, so it is kept short.
    "instances_search": """
        ntf.instances USING gin (ntf.search_keys(tenant, title, subject, requester))
        WITH (gin_pending_list_limit = 256)""",
}
_IS_VALID = "SELECT FROM pg_index WHERE indexrelid = to_regclass(%s) AND indisvalid"
_TRY_LOCK = "SELECT WHERE pg_try_advisory_xact_lock(hashtext('ntf indexes'))"


def build_missing(builder: psycopg.Connection[Any], guard: psycopg.Connection[Any]) -> None:
    """A build runs outside any transaction, so `guard`'s holds the lock against other builders."""
    builder.autocommit = True
    guard.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    # A build waits for every running statement, so one that waited for the lock would deadlock.
    while not guard.execute(_TRY_LOCK).rowcount:
        time.sleep(0.2)
    for name, definition in _INDEXES.items():
        if not builder.execute(_IS_VALID, [f"ntf.{name}"]).rowcount:
            # An interrupted build leaves an invalid one behind.
            builder.execute(f"DROP INDEX CONCURRENTLY IF EXISTS ntf.{name}")
            builder.execute(f"CREATE INDEX CONCURRENTLY {name} ON {definition}")
