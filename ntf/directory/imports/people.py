"""Importing people: all of a file or none of it."""

import asyncio

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.imports.models import (
    ImportOptions,
    ImportReport,
    Problems,
    Progress,
    no_progress,
)
from ntf.directory.imports.people_file import read_people
from ntf.directory.imports.plan import Plan
from ntf.directory.scim import pending
from ntf.directory.spelling.known import known_names
from ntf.errors import Conflict


async def import_people(
    tx: Tx, caller: Caller, data: bytes, options: ImportOptions, progress: Progress = no_progress
) -> ImportReport:
    """With `dry_run` it makes every check and the same report, and writes nothing."""
    caller.require(Permission.DIRECTORY_WRITE)
    problems, fields = Problems(), await queries.declared_fields(tx)
    # In threads, since a large file is seconds of work and the process may be serving others.
    file = await asyncio.to_thread(
        read_people, data, options, problems, progress, fields, tx.settings.currency
    )
    await tx.allow_slow_statements()
    await writes.begin_writing(tx, caller)
    if fields != await queries.declared_fields(tx):
        raise Conflict("The person fields changed while the file was read. Import it again.")
    before = await queries.load(tx)
    plan = Plan(file, before, await known_names(tx), problems)
    await asyncio.to_thread(plan.work_out, caller, options, tx.settings.fallback_approver_role)
    await writes.check(tx, caller, plan.changes)
    report = plan.report(options)
    if plan.changes and not options.dry_run:
        await writes.save(
            tx, caller, plan.changes, lambda n: progress("Saving", n, len(plan.changes))
        )
        await writes.audit_updates(tx, caller, plan.changes)
        await pending.link_to(tx, caller, (change.after for change in plan.changes))
        counts = report.model_dump(include={"created", "updated", "deactivated"})
        await audit.record(tx, caller, "people.imported", "people", **counts)
    return report
