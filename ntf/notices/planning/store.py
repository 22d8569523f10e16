"""The statements of planning. Each serves a whole batch, however many requests it holds."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.base import Json
from ntf.notices.models import REPLAYABLE, stored_preferences
from ntf.notices.planning.admission import Job, Person
from ntf.notices.planning.drafting import Draft
from ntf.notices.tables import NEVER

# Enough to tell that a role is over the limit on an audience, after the most exclusions allowed.
_MOST_HOLDERS = 1201
_LONGEST_WINDOW = timedelta(days=1)

_PEOPLE = sa.text("""
    SELECT id, name, status, locale, timezone,
        (SELECT preferences::text FROM ntf.notice_preferences WHERE person_id = p.id)
    FROM ntf.people p WHERE id = ANY(:ids)
""")
_HOLDERS = sa.text(f"""
    SELECT wanted, ARRAY(
        SELECT DISTINCT g.person_id FROM ntf.grants g JOIN ntf.people p ON p.id = g.person_id
        WHERE g.role = wanted AND p.status = 'ACTIVE' ORDER BY 1 LIMIT {_MOST_HOLDERS}
    ) FROM unnest(CAST(:roles AS text[])) wanted
""")
_OCCURRENCES = sa.text("SELECT key, request_id FROM ntf.notice_occurrences WHERE key = ANY(:keys)")
_COLLAPSING = sa.text("""
    SELECT DISTINCT ON (collapse_key)
        collapse_key, id, created_at, expires_at, collapsed_count, collapsed
    FROM ntf.notices
    WHERE collapse_key = ANY(:keys) AND created_at > :since
      AND withdrawn_at IS NULL AND expires_at > :now
    ORDER BY collapse_key, created_at DESC, id DESC
""")

_REQUEST = """
    id, service, kind, repeat_key, type, body, outcome, problems, notice_ids, mentions,
    created_at, settles_at
"""
_NOTICE = """
    id, request_id, type, category, severity, recipient, actor, subject, task_id, title, body,
    link, actions, locale, in_app, explanation, collapse_key, collapsed_count, collapsed,
    created_at, expires_at
"""
_SAVE = sa.text(f"""
    WITH requests AS (
        INSERT INTO ntf.notice_requests ({_REQUEST})
        SELECT {_REQUEST} FROM jsonb_populate_recordset(NULL::ntf.notice_requests, :requests)
        ON CONFLICT (tenant, id) DO UPDATE SET
            type = excluded.type, body = coalesce(excluded.body, notice_requests.body),
            outcome = excluded.outcome, problems = excluded.problems,
            notice_ids = excluded.notice_ids, mentions = excluded.mentions,
            settles_at = excluded.settles_at
    )
    INSERT INTO ntf.notices ({_NOTICE})
    SELECT {_NOTICE} FROM jsonb_populate_recordset(NULL::ntf.notices, :notices)
""").bindparams(sa.bindparam("requests", type_=Json), sa.bindparam("notices", type_=Json))
_FOLD = sa.text("""
    UPDATE ntf.notices n SET
        title = f.title, body = f.body, link = f.link, actions = f.actions, locale = f.locale,
        actor = f.actor, collapsed_count = f.collapsed_count, collapsed = f.collapsed,
        expires_at = f.expires_at, read_at = NULL, archived_at = NULL
    FROM jsonb_populate_recordset(NULL::ntf.notices, :notices) f
    WHERE n.id = f.id AND n.id = ANY(:ids)
""").bindparams(sa.bindparam("notices", type_=Json))
_CLAIM = sa.text("""
    INSERT INTO ntf.notice_occurrences (key, request_id)
    SELECT * FROM unnest(CAST(:keys AS uuid[]), CAST(:requests AS uuid[]))
    ON CONFLICT (tenant, key) DO UPDATE SET request_id = excluded.request_id
""")


async def people(tx: Tx, ids: Collection[str]) -> dict[str, Person]:
    rows = await tx.all(_PEOPLE, {"ids": list(ids)}) if ids else []
    return {
        id: Person(id, name, status, locale, zone, stored_preferences(preferences))
        for id, name, status, locale, zone, preferences in rows
    }


async def holders(tx: Tx, roles: Collection[str]) -> dict[str, list[str]]:
    rows = await tx.all(_HOLDERS, {"roles": list(roles)}) if roles else []
    return {row[0]: row[1] for row in rows}


async def occurrences(tx: Tx, keys: Collection[UUID]) -> dict[UUID, UUID]:
    rows = await tx.all(_OCCURRENCES, {"keys": list(keys)}) if keys else []
    return {row.key: row.request_id for row in rows}


async def collapsing(tx: Tx, keys: Collection[UUID]) -> dict[UUID, dict[str, Any]]:
    params = {"keys": list(keys), "since": tx.now - _LONGEST_WINDOW, "now": tx.now}
    rows = await tx.all(_COLLAPSING, params) if keys else []
    return {row.collapse_key: row._asdict() for row in rows}


async def save(tx: Tx, jobs: Sequence[Job], draft: Draft) -> None:
    requests = [_request_row(job) for job in jobs]
    await tx.execute(_SAVE, {"requests": requests, "notices": list(draft.notices.values())})
    if draft.folded:
        await tx.execute(_FOLD, {"notices": list(draft.folded.values()), "ids": list(draft.folded)})
    if draft.claimed:
        claims = {"keys": list(draft.claimed), "requests": list(draft.claimed.values())}
        await tx.execute(_CLAIM, claims)


def _body(job: Job) -> dict[str, Any] | None:
    if job.event is None:
        return None  # A submitted request has its row already, and keeps its body as it was sent.
    if job.request and job.outcome not in REPLAYABLE:
        return job.request.model_dump(exclude_none=True)
    # A replay starts from the event, since the subscription or the directory may be what is mended.
    meant_for = {"audience": job.request.audience.model_dump()} if job.request else {}
    return {"event_type": job.event.type, "data": job.event.data} | meant_for


def _request_row(job: Job) -> dict[str, Any]:
    accepted = job.outcome == "ACCEPTED"
    return {
        "id": job.id,
        "service": job.service,
        "kind": job.kind,
        "repeat_key": job.repeat_key,
        "type": job.type,
        "body": _body(job),
        "outcome": job.outcome,
        "problems": job.problems,
        "notice_ids": job.notice_ids,
        "mentions": job.mentions,
        "created_at": job.created_at,
        "settles_at": job.settles_at if accepted and job.settles_at != NEVER else None,
    }
