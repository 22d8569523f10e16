"""Applying request types and their chains, behind the gate of the second admin."""

import json
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from ntf.approvals.chains import Chain
from ntf.approvals.proposals import gate, timetables
from ntf.approvals.proposals.changes import Cancel, Publish, Retire
from ntf.approvals.setup import fit, versions
from ntf.approvals.setup import request_types as types
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput, TypeStatus
from ntf.approvals.setup.versions import Definition
from ntf.as_code.documents import REQUEST_TYPES, Cancellation, TypeFile
from ntf.as_code.runs import Run
from ntf.chat.setup import show_fields
from ntf.directory.spelling.known import unheld_roles
from ntf.errors import Invalid
from ntf.values import suggest

_NOT_YET_LIVE = (TypeStatus.DRAFT, TypeStatus.REGISTERED)


@dataclass
class _Plan:
    file: TypeFile
    present: dict[str, Any]  # As exported; empty for a new type.
    known: RequestType | None
    status: TypeStatus | None
    type: RequestTypeInput | None = None  # Only if it is to be saved.
    guarded: list[tuple[str, Publish | Cancel | Retire]] = field(default_factory=list)  # By key.

    @property
    def name(self) -> str:
        return f"{REQUEST_TYPES}/{self.file.key}"


async def apply_types(run: Run) -> bool:
    """Says whether chains now wait for a second admin."""
    plans = [await _plan(run, file) for file in run.folder.within(REQUEST_TYPES).values()]
    for plan in plans:
        await _save_type(run, plan)
    changes = [change for plan in plans for _, change in plan.guarded]
    with run.at(REQUEST_TYPES):
        proposal = await gate.propose_if_needed(run.tx, run.caller, *changes) if changes else None
    if proposal:
        run.proposals.append(proposal)
    for plan in plans:
        if not (proposal and plan.guarded):
            await _publish(run, plan)
            await _save_drafts(run, plan)
            await _check_status(run, plan)
        shown = plan.present.get("show_in_chat", True)
        if plan.file.show_in_chat not in (None, shown):
            await show_fields(run.tx, run.caller, plan.file.key, not shown)
    return proposal is not None


async def _plan(run: Run, file: TypeFile) -> _Plan:
    key, name = file.key, f"{REQUEST_TYPES}/{file.key}"
    with run.at(name, "key"):
        await types.lock(run.tx, key)
    known = await types.lookup(run.tx, key)
    plan = _Plan(file, run.before.get(name, {}), known, file.status)
    if not known and (hint := suggest(key, await types.keys(run.tx))):
        run.warn(name, "key", f"{key!r} is a new request type{hint}")

    owner = known and known.owner
    if owner and file.owner not in (None, owner):
        with run.at(name, "owner"):
            raise Invalid(f"the type belongs to the service {owner}, for good")
    if file.type and not (known and _holds(known, file.type)):
        if owner:
            run.warn(name, "type", f"is not applied: it belongs to the service {owner}")
        else:
            plan.type = file.type
            run.warn(name, "type.raised_by", *await unheld_roles(run.tx, file.type.raised_by or ()))
    await _plan_chains(run, plan)
    if plan.type and not plan.guarded:
        change = await gate.change_for_type(run.tx, run.caller, key, plan.type)
        plan.guarded += [("type", change)] if change else []
    return plan


async def _plan_chains(run: Run, plan: _Plan) -> None:
    key, today = plan.file.key, types.today(run.tx)
    in_force = plan.present.get("chain")
    present = {
        Chain.parse(one).effective_from: Chain.parse(one)
        for one in [*([in_force] if in_force else []), *plan.present.get("scheduled", ())]
    }
    wanted = _by_day(run, plan, today)

    retired = bool(plan.known and plan.known.retired_at)
    reviving = retired and plan.status is not TypeStatus.RETIRED
    for day, (place, entry) in wanted.items():
        if isinstance(entry, Cancellation):
            # With those that it hid, which would otherwise take its place.
            [timetable] = (await timetables.read(run.tx, [Retire(request_type=key)])).values()
            numbers = [one.version for one in timetable.scheduled if one.effective_on == day]
            plan.guarded[:0] = [(place, Cancel(request_type=key, version=n)) for n in numbers]
        elif reviving or day not in present or not _same(entry, present[day]):
            plan.guarded.append((place, Publish.of(Definition(key=key, chain=entry), "keep")))
    published = any(isinstance(change, Publish) for _, change in plan.guarded)
    if plan.status is TypeStatus.RETIRED and (published or not retired):
        plan.guarded.append(("status", Retire(request_type=key)))
    run.leave(plan.name, (f"the chain scheduled for {d}" for d in present if d and d not in wanted))


def _by_day(
    run: Run, plan: _Plan, today: date
) -> dict[date | None, tuple[str, Chain | Cancellation]]:
    """Soonest first, with None for today. A file that has aged must not bring back an old chain."""
    entries = {"chain": plan.file.chain} if plan.file.chain else {}
    placed = [*entries.items(), *((f"scheduled.{n}", e) for n, e in enumerate(plan.file.scheduled))]
    found: dict[date | None, tuple[str, Chain | Cancellation]] = {}
    for place, entry in sorted(placed, key=lambda pair: pair[1].effective_from or date.min):
        day = entry.effective_from
        if day and day > today:
            found[day] = place, entry
        elif isinstance(entry, Chain):
            if None in found:
                run.warn(plan.name, found[None][0], f"is not applied: {place} took over on {day}")
            if day and plan.status in _NOT_YET_LIVE:
                plan.status = TypeStatus.LIVE
            found[None] = place, entry.model_copy(update={"effective_from": None})
    return found


async def _save_type(run: Run, plan: _Plan) -> None:
    """With a second admin, a form waits with its chain, since they may fit only each other."""
    tx, file = run.tx, plan.file
    owned = plan.known and plan.known.owner
    owner = None if owned else file.owner
    first = next((n for n, (_, c) in enumerate(plan.guarded) if isinstance(c, Publish)), None)
    waits = tx.settings.publishing_second_admin and first is not None and not (owned or owner)
    if not waits or plan.status in _NOT_YET_LIVE or file.show_in_chat is False:
        await types.ensure_registered(tx, file.key, draft=plan.status is not TypeStatus.REGISTERED)
    if waits and first is not None:
        place, change = plan.guarded[first]
        plan.guarded[first] = place, change.model_copy(update={"type": file.type})
        return
    if plan.type or owner:
        given = plan.type or RequestTypeInput()
        follows = bool(plan.guarded) and not tx.settings.publishing_second_admin
        with run.at(plan.name, "type"):
            await put_request_type(
                tx, run.caller, file.key, given, chain_follows=follows, owner=owner
            )


async def _publish(run: Run, plan: _Plan) -> None:
    tx, caller, key = run.tx, run.caller, plan.file.key
    for place, change in plan.guarded:
        with run.at(plan.name, place):
            if number := await change.make(tx, caller):
                chain = (await versions.chain_of(tx, key, number))[1]
                run.warn(
                    plan.name, place, *await fit.of_chain(tx, await types.find(tx, key), chain)
                )
    if plan.type and plan.known:
        with run.at(plan.name, "type"):
            await types.check_published_chains(tx, type := await types.find(tx, key))
        run.warn(plan.name, "type", *await fit.of_change(tx, plan.known, type))


async def _save_drafts(run: Run, plan: _Plan) -> None:
    unmatched = [Chain.parse(one) for one in plan.present.get("drafts", ())]
    for at, draft in enumerate(plan.file.drafts):
        if same := next((one for one in unmatched if _same(one, draft)), None):
            unmatched.remove(same)
            continue
        with run.at(plan.name, f"drafts.{at}"):
            await versions.create_draft(run.tx, run.caller, plan.file.key, draft)
    run.leave(plan.name, ("a draft" for _ in unmatched))


async def _check_status(run: Run, plan: _Plan) -> None:
    status = (await types.find(run.tx, plan.file.key)).status
    if plan.status not in (None, status):
        with run.at(plan.name, "status"):
            raise Invalid(
                f"is {plan.status}, but the type would be {status}. A type is LIVE from the day "
                "of its first chain, and after that it can only be RETIRED"
            )


def _holds(type: RequestType, given: RequestTypeInput) -> bool:
    """As JSON, since the order of a form's fields matters."""
    now = type.model_dump(mode="json")
    wanted = given.model_dump(mode="json", include=given.model_fields_set)
    return all(_json(value) == _json(now[name]) for name, value in wanted.items())


def _json(value: Any) -> str:
    return json.dumps(json.loads(json.dumps(value), parse_int=float))  # 5.0 is exported as 5.


def _same(one: Chain, other: Chain) -> bool:
    return one.stored() | {"request_type": None} == other.stored() | {"request_type": None}
