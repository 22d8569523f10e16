"""Submitting inside your own transaction: a rollback leaves nothing, and a commit leaves one.

A connection is a SQLAlchemy `Session` or `Connection`, or a psycopg connection, to NTF's database.
Neither library is needed unless you pass one of its objects.
"""

import inspect
import json
from collections.abc import Mapping
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from ntf_client.payloads import plain

Kind = Literal["approval", "notification", "cancel", "event"]
Body = Mapping[str, Any] | BaseModel

# Text goes in and comes out, which every driver treats alike.
_SUBMIT = "SELECT CAST(ntf.submit({tenant}, {kind}, CAST(CAST({body} AS text) AS jsonb)) AS text)"
_OUTCOME = "SELECT CAST(ntf.outcome({tenant}, CAST(CAST({id} AS text) AS uuid)) AS text)"


class SubmissionOutcome(BaseModel):
    """`outcome` is PENDING until NTF has worked on it, then ACCEPTED or the reason why not."""

    outcome: str
    instance_id: UUID | None = None
    status: str | None = None
    code: str | None = None
    detail: str | None = None
    problems: list[Any] = []


def submit(connection: Any, tenant: str, kind: Kind, body: Body) -> UUID:
    """`body` is what the HTTP route for that kind takes. Committing is left to you."""
    return UUID(_ask(connection, _SUBMIT, tenant=tenant, kind=kind, body=_json(body)))


async def submit_async(connection: Any, tenant: str, kind: Kind, body: Body) -> UUID:
    return UUID(await _ask_async(connection, _SUBMIT, tenant=tenant, kind=kind, body=_json(body)))


def read_outcome(connection: Any, tenant: str, id: UUID) -> SubmissionOutcome | None:
    """None for an id that was rolled back, is another service's, or is past retention."""
    return _outcome(_ask(connection, _OUTCOME, tenant=tenant, id=str(id)))


async def read_outcome_async(connection: Any, tenant: str, id: UUID) -> SubmissionOutcome | None:
    return _outcome(await _ask_async(connection, _OUTCOME, tenant=tenant, id=str(id)))


def _outcome(text: str | None) -> SubmissionOutcome | None:
    return None if text is None else SubmissionOutcome.model_validate_json(text)


def _json(body: Body) -> str:
    fields = body.model_dump(exclude_unset=True) if isinstance(body, BaseModel) else dict(body)
    return json.dumps(plain(fields), allow_nan=False)


def _ask(connection: Any, query: str, **values: str) -> Any:
    if inspect.iscoroutinefunction(getattr(connection, "commit", None)):
        raise TypeError("This connection is async: await submit_async or read_outcome_async.")
    if not hasattr(connection, "cursor"):
        return connection.scalar(_for_sqlalchemy(query, values), values)
    with connection.cursor() as cursor:
        cursor.execute(_for_psycopg(query, values), values)
        return _only_value(cursor.fetchone())


async def _ask_async(connection: Any, query: str, **values: str) -> Any:
    if not inspect.iscoroutinefunction(getattr(connection, "commit", None)):
        raise TypeError("This connection is not async: call submit or read_outcome.")
    if not hasattr(connection, "cursor"):
        return await connection.scalar(_for_sqlalchemy(query, values), values)
    async with connection.cursor() as cursor:
        await cursor.execute(_for_psycopg(query, values), values)
        return _only_value(await cursor.fetchone())


def _for_sqlalchemy(query: str, values: Mapping[str, str]) -> object:
    from sqlalchemy import text

    return text(query.format_map({name: f":{name}" for name in values}))


def _for_psycopg(query: str, values: Mapping[str, str]) -> str:
    return query.format_map({name: f"%({name})s" for name in values})


def _only_value(row: Any) -> Any:
    """Whichever row factory the connection has."""
    if isinstance(row, Mapping):
        return next(iter(row.values()))
    return row[0] if isinstance(row, tuple) else row
