"""Takes a batch of requests to notices and deliveries: load, decide in pure code, write."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from uuid import UUID

from ntf.approvals.setup.module_pages import module_pages
from ntf.approvals.writing.lookups import open_task_ids
from ntf.channels.provider import Channel
from ntf.channels.recipients.reach import reach
from ntf.db import Tx
from ntf.deliveries import queue
from ntf.limits import budget
from ntf.notices.models import NoticeRequest
from ntf.notices.planning import admission, store
from ntf.notices.planning.admission import Job, Person
from ntf.notices.planning.drafting import Draft, collapse_key, occurrence_key
from ntf.notices.rendering.renderer import Renderer
from ntf.notices.rendering.wording import Named
from ntf.notices.types import catalog
from ntf.notices.types.definitions import SHIPPED_PREFIX
from ntf.runtime import Runtime

Entries = Mapping[str, catalog.Entry]


async def lock(tx: Tx) -> None:
    """One transaction of a tenant plans or withdraws at a time, and reads only after this.

    That is what makes occurrence, collapse, cancel and the closing of a task free of races.
    """
    await tx.lock("notices")


async def renderer(
    runtime: Runtime, tx: Tx, requests: Sequence[NoticeRequest], people: Mapping[str, Person]
) -> Renderer:
    own = (request.data for request in requests if request.type.startswith(SHIPPED_PREFIX))
    pages = await module_pages(tx, {data["request_type"] for data in own if "request_type" in data})
    tenant = Named(id=tx.tenant, name=tx.tenant_name)
    return Renderer(tenant, tx.settings, runtime.config.url, people, pages)


async def plan(runtime: Runtime, tx: Tx, jobs: Sequence[Job], entries: Entries) -> None:
    """Stores each job's outcome. One whose `not_before` is still ahead stays PENDING."""
    await _admit(tx, jobs, entries)
    people = await _select_audiences(tx, jobs)
    draft = await _begin_draft(runtime, tx, jobs, entries, people)
    work = (draft.add(job, request, entries[request.type]) for job, request in _due(tx, jobs))
    for done, _ in enumerate(chain.from_iterable(work), start=1):
        if done % 32 == 0:  # Other tenants share this event loop, and must not wait for a flood.
            await asyncio.sleep(0)
    for job in jobs:
        if job.notice_ids:  # Planned before: those notices stand, whatever has changed since.
            job.outcome = "ACCEPTED"
    await store.save(tx, jobs, draft)
    await queue.schedule(tx, draft.deliveries)


def _pending(jobs: Sequence[Job]) -> Iterator[tuple[Job, NoticeRequest]]:
    return ((job, job.request) for job in jobs if job.request and job.outcome == "PENDING")


def _due(tx: Tx, jobs: Sequence[Job]) -> list[tuple[Job, NoticeRequest]]:
    return [pair for pair in _pending(jobs) if (pair[1].not_before or tx.now) <= tx.now]


async def _admit(tx: Tx, jobs: Sequence[Job], entries: Entries) -> None:
    tasks = [job.task_id for job, _ in _pending(jobs) if job.task_id]
    still_open = await open_task_ids(tx, tasks) if tasks else set()
    for job, request in _pending(jobs):
        if request.type not in entries:
            message = await catalog.unknown(tx, request.type)
            job.end("INVALID", "unknown_type", message, field="type")
        elif job.task_id and job.task_id not in still_open:
            job.end("CANCELLED", "task_closed", "its task closed before anyone was told")
        else:
            entry = entries[request.type]
            await budget.run(partial(admission.admit, job, request, entry, tx.tenant, tx.now))


async def _select_audiences(tx: Tx, jobs: Sequence[Job]) -> dict[str, Person]:
    due = _due(tx, jobs)
    holders = await store.holders(tx, {role for _, asked in due for role in asked.audience.roles})
    ids = {id for job, asked in due for id in (*asked.audience.people, *job.mentions)}
    people = await store.people(tx, ids.union(*holders.values()))
    for job, request in due:
        admission.select_audience(job, request, people, holders)
    return people


async def _begin_draft(
    runtime: Runtime, tx: Tx, jobs: Sequence[Job], entries: Entries, people: Mapping[str, Person]
) -> Draft:
    occurrences: set[UUID | None] = set()
    collapsing: set[UUID | None] = set()
    recipients: set[str] = set()
    channels: set[Channel] = set()
    for job, request in _due(tx, jobs):
        type = entries[request.type].type
        usable = [channel for channel in type.supported if channel in tx.settings.channels_enabled]
        for id in job.audience:
            occurrences.add(occurrence_key(request, id))
            collapsing.add(collapse_key(type, request, id))
            if id is not None:
                recipients.add(id)
                channels.update(c for c in usable if people[id].preferences.choice(type, c)[0])
    return Draft(
        await renderer(runtime, tx, [request for _, request in _due(tx, jobs)], people),
        tx.now,
        await reach(runtime, tx, recipients, channels),
        await store.occurrences(tx, [key for key in occurrences if key]),
        await store.collapsing(tx, [key for key in collapsing if key]),
    )
