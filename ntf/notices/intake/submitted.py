"""The outbox consumer for submitted requests and cancels."""

from collections.abc import Collection, Sequence
from uuid import UUID

import sqlalchemy as sa
from pydantic import ValidationError
from pydantic_core import from_json

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import Invalid
from ntf.notices.intake import fanout
from ntf.notices.models import CancelRequest, NoticeRequest
from ntf.notices.planning import planner, replacements, withdrawal
from ntf.notices.planning.admission import MAX_AUDIENCE, Job
from ntf.notices.types import catalog
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime

OUTBOX_KIND = "notification"
# Bounds how long the tenant's other notices wait for its lock, and approvals for the processor.
NOTICES_PER_BATCH = 500

# The body is read as text, so that one which SQL allowed and JSON parsers refuse is just INVALID.
_REQUESTS = sa.text("""
    SELECT r.id, r.service, r.kind, r.repeat_key, r.type, r.created_at, r.body::text AS body,
        r.notice_ids, r.settles_at,
        (SELECT true FROM ntf.notice_requests
            WHERE service = r.service AND kind = 'cancel' AND repeat_key = r.repeat_key
              AND outcome <> 'INVALID') AS cancelled,
        (SELECT true FROM ntf.notice_requests
            WHERE service = r.service AND replaces = r.repeat_key LIMIT 1) AS replaced
    FROM ntf.notice_requests r
    WHERE r.id = ANY(:ids) AND r.outcome = :outcome ORDER BY r.id
""")
_TARGET = sa.text("""
    SELECT outcome, settles_at FROM ntf.notice_requests
    WHERE service = :service AND kind = 'notification' AND repeat_key = :repeat_key
""")
_PUT_BACK = sa.text("""
    UPDATE ntf.outbox SET status = 'PENDING' WHERE id = ANY(:ids)
    RETURNING pg_notify('ntf_outbox', tenant || '/' || kind)
""")
_DEFER = sa.text("""
    UPDATE ntf.outbox o SET status = 'PENDING', available_at = held.until
    FROM unnest(CAST(:ids AS uuid[]), CAST(:times AS timestamptz[])) held (id, until)
    WHERE o.id = held.id AND o.id = ANY(:ids)
""")


async def consume_requests(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    await planner.lock(tx)
    rows = await tx.all(_REQUESTS, {"ids": [entry.id for entry in entries], "outcome": "PENDING"})
    jobs, later = _split([await _read(runtime, tx, row) for row in rows])
    if later:
        await tx.execute(_PUT_BACK, {"ids": [job.id for job in later]})
    for job in jobs:
        if job.kind == "cancel" and not job.problems:
            await _cancel(runtime, tx, job)
    await _plan(runtime, tx, jobs)

    held = {}
    incomplete: set[UUID] = set()
    awaited = {row.id for row in rows if row.replaced}
    for job in jobs:
        if job.request and job.outcome == "PENDING":
            held[job.id] = job.request.not_before
        elif job.request and job.request.replaces:
            # A cancel undoes no replacement that was due, whichever of the two came first.
            due = (job.request.not_before or tx.now) <= tx.now
            stood = due and job.outcome in ("ACCEPTED", "CANCELLED")
            if stood or (job.id in awaited and job.outcome in ("REPLACED", "CANCELLED")):
                await replacements.take_effect(runtime, tx, job.service, job.repeat_key)
            if job.id in awaited:
                incomplete.update(await replacements.left_someone_out(tx, job))
    if incomplete:
        await _complete(runtime, tx, incomplete)
    if held:
        await tx.execute(_DEFER, {"ids": list(held), "times": list(held.values())})


async def _plan(runtime: Runtime, tx: Tx, jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.request and job.request.replaces:
            await replacements.look_back(runtime, tx, job)
    types = await catalog.load(tx, {job.request.type for job in jobs if job.request})
    await planner.plan(runtime, tx, jobs, types)


async def _complete(runtime: Runtime, tx: Tx, ids: Collection[UUID]) -> None:
    """Plans accepted requests again, for the people whom they have not told."""
    jobs = []
    for row in await tx.all(_REQUESTS, {"ids": list(ids), "outcome": "ACCEPTED"}):
        job = await _read(runtime, tx, row)
        job.notice_ids, job.settles_at = row.notice_ids, row.settles_at
        jobs.append(job)
    await _plan(runtime, tx, jobs)


def _split(jobs: list[Job]) -> tuple[list[Job], list[Job]]:
    """Those to plan now, and those to leave for the next batch."""
    notices = 0
    for index, job in enumerate(jobs):
        if notices >= NOTICES_PER_BATCH:
            return jobs[:index], jobs[index:]
        if job.request:
            audience = job.request.audience
            notices += MAX_AUDIENCE if audience.roles else len(audience.people)
    return jobs, []


async def _read(runtime: Runtime, tx: Tx, row: Row) -> Job:
    job = Job(
        id=row.id,
        service=row.service,
        kind=row.kind,
        repeat_key=row.repeat_key,
        type=row.type,
        created_at=row.created_at,
    )
    if row.kind == "event":  # Only a replay brings one here.
        await fanout.reopen(tx, job, from_json(row.body))
        return job
    try:
        if row.kind == "cancel":
            CancelRequest.model_validate_json(row.body or "null")
            return job
        job.request = NoticeRequest.model_validate_json(row.body or "null")
    except ValidationError as error:
        job.refuse(Invalid.from_pydantic(error.errors()))
        return job
    if row.replaced and await replacements.is_replaced(runtime, tx, job):
        job.outcome = "REPLACED"
    if row.cancelled:
        job.outcome = "CANCELLED"
    return job


async def _cancel(runtime: Runtime, tx: Tx, job: Job) -> None:
    target = await _target(tx, job.service, job.repeat_key)
    if target and target.outcome == "ACCEPTED" and target.settles_at <= tx.now:
        job.end("EXPIRED", "settled", "the request has settled, so its notices stay")
    else:
        await withdrawal.withdraw_request(runtime, tx, job.service, job.repeat_key, "CANCELLED")
        job.outcome = "ACCEPTED"


async def _target(tx: Tx, service: str, repeat_key: str) -> Row | None:
    return await tx.first(_TARGET, {"service": service, "repeat_key": repeat_key})
