"""Chains of replacements, which come to the same result in any order of arrival.

A request's `replaces` column is set once its link holds: when it is accepted, or is itself
replaced or cancelled. Whatever it names is withdrawn then, or on arriving.

Callers hold `planner.lock`.
"""

from collections.abc import Mapping, Sequence
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.notices.planning import withdrawal
from ntf.notices.planning.admission import Job, Replaced, cannot_replace
from ntf.notices.tables import notice_occurrences
from ntf.notices.tables import notice_requests as requests
from ntf.notices.types import catalog
from ntf.runtime import Runtime

_LINKS_AT_ONCE = 100
_LOOP = "it and the requests that it replaces form a loop"

_COLUMNS = """
    r.id, r.repeat_key, r.type, r.outcome, r.body IS NULL AS pruned,
    r.body ->> 'occurrence' AS occurrence, r.replaces IS NOT NULL AS linked,
    coalesce(r.replaces, r.body ->> 'replaces') AS replaces
"""
_OF_SERVICE = "r.service = :service AND r.kind = 'notification'"
_CHAIN = sa.text(f"""
    WITH RECURSIVE chain AS (
        SELECT {_COLUMNS}, 0 AS depth FROM ntf.notice_requests r
        WHERE {_OF_SERVICE} AND r.repeat_key = :key
        UNION ALL
        SELECT {_COLUMNS}, depth + 1 FROM chain JOIN ntf.notice_requests r
            ON {_OF_SERVICE} AND r.repeat_key = chain.replaces
        WHERE depth < :depth
    )
    SELECT * FROM chain ORDER BY depth
""")
_SUCCESSORS = sa.text(f"""
    SELECT {_COLUMNS} FROM ntf.notice_requests r WHERE {_OF_SERVICE} AND r.replaces = :key
""")
_SHORT_OF_AN_OCCURRENCE = sa.text(f"""
    WITH RECURSIVE later (repeat_key) AS (
        SELECT CAST(:key AS text)
        UNION
        SELECT r.repeat_key FROM later JOIN ntf.notice_requests r
            ON {_OF_SERVICE} AND r.replaces = later.repeat_key
    )
    SELECT r.id FROM later JOIN ntf.notice_requests r USING (repeat_key)
    WHERE {_OF_SERVICE} AND r.outcome = 'ACCEPTED' AND r.settles_at > :now AND r.body IS NOT NULL
      AND r.problems @> '[{{"code": "duplicate_occurrence"}}]'
""")


async def is_replaced(runtime: Runtime, tx: Tx, job: Job) -> bool:
    """Whether a request that came first replaces this one. One that may not is refused now."""
    older = Replaced(job.id, job.request.occurrence) if job.request else None
    replaced = False
    successors = await tx.all(_SUCCESSORS, {"service": job.service, "key": job.repeat_key})
    types = await catalog.load(tx, {newer.type for newer in successors if newer.type})
    for newer in successors:
        if objection := _objection(types, newer, older):
            await _refuse(runtime, tx, job.service, newer, objection)
        else:
            replaced = True
    return replaced


async def look_back(runtime: Runtime, tx: Tx, job: Job) -> None:
    """Notes what the job replaces, directly or through others, and refuses a loop."""
    stored = await _chain(tx, job.service, job.repeat_key)
    if len(stored) > 1:
        job.replaced = Replaced(stored[1].id, stored[1].occurrence)
    chain = await _allowed(tx, stored)
    job.predecessors = {link.id for link in chain[1:]}
    if chain and chain[-1].replaces == job.repeat_key:
        job.end("INVALID", "replacement_not_allowed", _LOOP, field="replaces")
        for link in chain[1:]:
            await _refuse(runtime, tx, job.service, link, _LOOP)
    elif len(stored) > len(chain):
        job.predecessors.add(stored[len(chain)].id)


async def take_effect(runtime: Runtime, tx: Tx, service: str, key: str) -> None:
    """Withdraws all that this request replaces, directly or through others."""
    while True:
        stored = await _chain(tx, service, key)
        # Of a full page, the last is only looked at: the next page begins with it.
        for link in (await _allowed(tx, stored))[:_LINKS_AT_ONCE]:
            if link.linked:
                return  # What lies behind it went when it was linked.
            await tx.execute(_change(link).values(replaces=link.replaces))
            await withdrawal.withdraw_request(runtime, tx, service, link.replaces, "REPLACED")
            key = link.replaces
        if len(stored) <= _LINKS_AT_ONCE or key != stored[-1].repeat_key:
            return


async def left_someone_out(tx: Tx, job: Job) -> Sequence[UUID]:
    """The job's standing successors that skipped people who had heard of their occurrence.

    Those people may have heard it from a request that only the job links them to.
    """
    params = {"service": job.service, "key": job.repeat_key, "now": tx.now}
    return [id for id in await tx.scalars(_SHORT_OF_AN_OCCURRENCE, params) if id != job.id]


async def _chain(tx: Tx, service: str, key: str) -> Sequence[Row]:
    """The request, then the one that it names, and so on, as far as they have come."""
    return await tx.all(_CHAIN, {"service": service, "key": key, "depth": _LINKS_AT_ONCE})


async def _allowed(tx: Tx, stored: Sequence[Row]) -> list[Row]:
    """The leading requests that each may replace the next, whether or not that one has come."""
    types = await catalog.load(tx, {link.type for link in stored if link.type})
    chain: dict[UUID, Row] = {}
    for link, older in zip(stored, [*stored[1:], None], strict=False):
        if link.id in chain or link.replaces in (None, link.repeat_key):
            break
        known = Replaced(older.id, older.occurrence) if older and not older.pruned else None
        if not link.linked and _objection(types, link, known):
            break
        chain[link.id] = link
    return list(chain.values())


def _objection(
    types: Mapping[str, catalog.Entry], newer: Row, older: Replaced | None
) -> str | None:
    if newer.pruned:
        return None
    entry = types.get(newer.type)
    return cannot_replace(entry.type, newer.occurrence, older) if entry else "its type is unknown"


async def _refuse(runtime: Runtime, tx: Tx, service: str, link: Row, objection: str) -> None:
    """Leaves it as if it had come second, and been refused then."""
    await tx.execute(_change(link).values(replaces=None))
    if link.outcome != "ACCEPTED":
        return
    if await withdrawal.withdraw_request(runtime, tx, service, link.repeat_key, "INVALID"):
        problem = {"code": "replacement_not_allowed", "message": objection, "field": "replaces"}
        await tx.execute(_change(link).values(problems=[problem], notice_ids=[]))
        held = notice_occurrences.c.request_id == link.id
        await tx.execute(notice_occurrences.delete().where(held))


def _change(link: Row) -> sa.Update:
    return requests.update().where(requests.c.id == link.id)
