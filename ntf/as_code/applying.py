"""Applying a folder in one transaction.

It is first tried and undone. The difference is between exports from before and after that trial,
so it is what applying does, and every refusal comes before anything is proposed.
"""

from dataclasses import dataclass, field, replace

from ntf.access.permissions import Caller
from ntf.approvals.proposals import gate
from ntf.approvals.proposals.reading import Proposal
from ntf.as_code import notices, request_types
from ntf.as_code.differences import differences
from ntf.as_code.documents import (
    CALENDARS,
    NOTICES,
    PERSON_FIELDS,
    SETTINGS,
    SUBSCRIPTIONS,
    Documents,
    Folder,
    Removal,
)
from ntf.as_code.exporting import export
from ntf.as_code.runs import Run
from ntf.db import Tx
from ntf.db.settings import stored_settings
from ntf.directory.fields import person_fields
from ntf.directory.hours import calendars
from ntf.directory.spelling.known import stored_key, unknown_place
from ntf.errors import Invalid
from ntf.tenant_settings import SECOND_ADMIN, TenantSettings


@dataclass
class Outcome:
    """`changes` and `waiting` are differences, by name. A check raises no proposal."""

    changes: dict[str, str]
    warnings: list[str]
    left_out: list[str]
    waiting: dict[str, str] = field(default_factory=dict)
    proposals: list[Proposal] = field(default_factory=list)


async def apply_folder(tx: Tx, caller: Caller, folder: Folder, *, check: bool = False) -> Outcome:
    await tx.allow_slow_statements()
    await tx.lock("configuration")
    tx = replace(tx, settings=await stored_settings(tx))
    before = await export(tx, caller)

    unguarded = _with(tx, tx.settings, second_admin=False)
    trial = Run(unguarded, replace(caller, seconded=True), folder, before)
    async with tx.connection.begin_nested() as savepoint:
        await _apply(trial)
        wanted = await export(trial.tx, caller)
        await savepoint.rollback()
    missing = [str(folder.path(n)) for n in before if before[n] and n not in folder.contents]
    outcome = Outcome(differences(before, wanted), trial.warnings, missing + trial.left_out)
    if check and outcome.changes and tx.settings.publishing_second_admin:
        async with tx.connection.begin_nested() as savepoint:
            outcome = await _apply_guarded(Run(tx, caller, folder, before), outcome, wanted)
            await savepoint.rollback()
        return replace(outcome, proposals=[])
    if check or not outcome.changes:
        return outcome
    return await _apply_guarded(Run(tx, caller, folder, before), outcome, wanted)


async def _apply_guarded(run: Run, outcome: Outcome, wanted: Documents) -> Outcome:
    """Tells what was saved from what waits for a second admin."""
    await _apply(run)
    if not run.proposals:
        return outcome
    now = await export(run.tx, run.caller)
    made, waiting = differences(run.before, now), differences(now, wanted)
    return replace(outcome, changes=made, waiting=waiting, proposals=run.proposals)


async def _apply(run: Run) -> None:
    """Chains need the tenant's day and its person fields, and must let go of a field that goes."""
    await _apply_settings(run)
    await _apply_calendars(run)
    await _save_person_fields(run)
    if not await request_types.apply_types(run):
        await _remove_person_fields(run)
    for key, file in run.folder.within(NOTICES).items():
        await notices.apply_notice(run, key, file)
    await notices.apply_subscriptions(run, run.folder.contents.get(SUBSCRIPTIONS, []))


async def _apply_settings(run: Run) -> None:
    patch, present = run.folder.contents.get(SETTINGS, {}), run.before[SETTINGS]
    if present | patch == present:
        return
    with run.at(SETTINGS):
        saved, proposal = await gate.save_settings(run.tx, run.caller, patch)
    if proposal:
        run.proposals.append(proposal)
    run.warn(SETTINGS, SECOND_ADMIN, *await gate.too_few_admins(run.tx, saved))
    # A folder that turns the second admin on is not yet bound by it.
    run.tx = _with(run.tx, saved, second_admin=run.tx.settings.publishing_second_admin)


def _with(tx: Tx, settings: TenantSettings, *, second_admin: bool) -> Tx:
    changed = settings.model_copy(update={"publishing_second_admin": second_admin})
    return replace(tx, settings=changed)


async def _apply_calendars(run: Run) -> None:
    tx, caller, present = run.tx, run.caller, run.before[CALENDARS]
    typed_as: dict[str, str] = {}
    for typed, wanted in run.folder.contents.get(CALENDARS, {}).items():
        with run.at(CALENDARS, typed):
            location = await stored_key(tx, "location", typed)
            if location in typed_as:
                raise Invalid(f"is the same location as {typed_as[location]!r}")
            typed_as[location] = typed
            if isinstance(wanted, Removal):
                if location in present:
                    await calendars.delete_calendar(tx, caller, location)
            elif wanted.model_dump(mode="json") != present.get(location):
                saved = await calendars.put_calendar(tx, caller, typed, wanted)
                typed_as[saved.location] = typed
                run.warn(CALENDARS, typed, *await unknown_place(tx, "location", saved.location))
    run.leave(CALENDARS, (location for location in present if location not in typed_as))


async def _save_person_fields(run: Run) -> None:
    fields = run.folder.contents.get(PERSON_FIELDS, {})
    for key, wanted in fields.items():
        if not isinstance(wanted, Removal):
            with run.at(PERSON_FIELDS, key):
                await person_fields.put_field(run.tx, run.caller, key, wanted)
    run.leave(PERSON_FIELDS, (key for key in run.before[PERSON_FIELDS] if key not in fields))


async def _remove_person_fields(run: Run) -> None:
    for key, wanted in run.folder.contents.get(PERSON_FIELDS, {}).items():
        if isinstance(wanted, Removal) and key in run.before[PERSON_FIELDS]:
            with run.at(PERSON_FIELDS, key):
                await person_fields.delete_field(run.tx, run.caller, key)
