"""One request as its pages tell it: the details, what changed, and where it stands."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from api.console.context_fields import Field, Schema, Table, fields_of, people_in, shown, table_of
from api.console.lines import ShownLines
from api.console.visits import GuestVisit
from api.console.wording.conditions import skip_reason
from api.console.wording.step_subjects import StepSubjects
from ntf.access.permissions import Caller, Permission
from ntf.approvals.conversation.comments import may_comment
from ntf.approvals.models import InstanceView, TaskView, TimelineEntry
from ntf.approvals.reading.inbox import TaskFilter, list_tasks
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.reading.seen import last_seen, note_seen
from ntf.approvals.reading.stages import Stage, is_linear, stages_of
from ntf.approvals.reading.standing import TaskOutcome, delegates_of, outcomes_of
from ntf.approvals.rules.preview import StepPreview
from ntf.approvals.setup import raising, request_types, versions
from ntf.approvals.setup.previews import upcoming_steps
from ntf.approvals.setup.request_types import RequestType
from ntf.db import Tx
from ntf.directory import names
from ntf.errors import Invalid, NotFound
from ntf.phrases import Phrase
from ntf.values import host_links

_SUMMARY_FIELDS = 3


class Fact(NamedTuple):
    label: str
    text: str
    was: str | None = None  # In the revision that is compared, if that differed.
    table: Table | None = None
    former_table: Table | None = None
    is_lines: bool = False  # The list that the request type declares as its lines.


@dataclass(frozen=True)
class RequestDetails:
    instance: InstanceView
    type: RequestType
    facts: list[Fact]
    revised: TimelineEntry | None  # The entry that began this revision, after the first.
    since: int  # The revision that the viewer last saw, which this one is compared with.
    upcoming: list[StepPreview]
    editable: bool  # As far as its type goes.
    delegates: dict[UUID, list[str]]  # By open task.
    stages: list[Stage]  # Empty for a linear chain, of which the timeline tells all.
    lines: ShownLines
    may_comment: bool = False
    holds_back: bool = False  # Private comments, from the page of an e-mailed link.

    def step_name(self, step_id: str | None) -> str:
        """By id, since a move renumbers steps. One that it dropped is named by its tasks."""
        known = {task.step_id: task.step_name for task in self.instance.tasks}
        known |= {step.id or "": step.label for step in self.lines.chain.flat}
        return known.get(step_id or "") or (step_id or "").replace("_", " ").capitalize()

    @property
    def open_tasks(self) -> list[TaskView]:
        return [task for task in self.instance.tasks if task.closed_at is None]

    @property
    def module_url(self) -> str | None:
        return host_links.fill(self.type.url, {"subject": self.instance.subject})


async def load_details(
    visit: GuestVisit, tx: Tx, caller: Caller, instance_id: UUID
) -> RequestDetails:
    instance = await get_instance(tx, caller, instance_id)
    holds_back = not visit.signed_in and any(entry.private for entry in instance.timeline)
    if holds_back:  # An e-mail can be forwarded, even to the requester.
        instance.timeline = [entry for entry in instance.timeline if not entry.private]
    type = await request_types.find(tx, instance.request_type)
    _, chain = await versions.chain_of(tx, instance.request_type, instance.version)
    upcoming = None
    with suppress(Invalid):  # What the context names, such as a project, may be gone.
        upcoming = await upcoming_steps(tx, caller, instance_id)
    revisions = [entry for entry in instance.timeline if entry.context is not None]
    revised = revisions[-1] if len(revisions) > 1 else None
    since = await last_seen(tx, caller.person, instance)
    contexts = {entry.revision: entry.context or {} for entry in revisions}
    before = contexts.get(since, {}) if revised else instance.context
    # Mail scanners open e-mailed links, so only a signed-in visit shows that someone looked.
    if visit.signed_in:
        await note_seen(tx, caller.require_person(), instance)

    schema = await schema_of(tx, type)
    fields = fields_of(schema, instance.context, before)
    named = [instance.requester, instance.initiator]
    named += [id for one in (instance.context, before) for id in people_in(fields, one).values()]
    named += [task.assignee for task in instance.tasks]
    delegates = await delegates_of(tx, [instance.id])
    named += [person for some in delegates.values() for person in some]
    named += [person for step in upcoming or () for person in (*step.approvers, *step.automatic)]
    for entry in instance.timeline:
        named += filter(None, (entry.actor, entry.acting_for, entry.person, *entry.via))
    for entry in instance.timeline:
        if entry.kind == "SKIPPED" and entry.reason:
            entry.reason = skip_reason(entry.reason)
    # An e-mailed link can be forwarded, so it shows no more than anyone may read.
    if visit.signed_in:
        reveal(caller, [*instance.timeline, *with_groups(upcoming or ())])
    reasons = [entry.reason for entry in instance.timeline]
    reasons += [step.reason for step in with_groups(upcoming or ())]
    subjects = await StepSubjects.read(visit, tx, schema, instance.lines, chain)
    named += subjects.word_reasons(chain, reasons)
    visit.names |= await names.names_of(tx, named)

    await visit.files.load(tx, caller, instance_id, visit.form.texts())

    lines = ShownLines(visit, instance, chain, fields)
    facts = []
    for field in fields:
        fact = fact_of(visit, field, instance.context, before)
        if fact.table and instance.lines and field.path == (instance.lines.field,):
            fact = fact._replace(table=lines.with_cuts(fact.table), is_lines=True)
        facts.append(fact)
    facts = [fact for fact in facts if fact.text or fact.was]
    retitled = (e.former_title for e in revisions if revised and e.revision > since)
    former = next((title for title in retitled if title is not None), None)
    if former not in (None, instance.title or ""):
        facts.insert(0, Fact(visit.gettext("Title"), instance.title or "", former))
    editable = not type.owner and raising.may_raise(caller, type)
    stages = [] if is_linear(chain) else stages_of(chain, upcoming, instance)
    details = RequestDetails(
        instance, type, facts, revised, since, upcoming or [], editable, delegates, stages, lines
    )
    comments = visit.signed_in and await may_comment(tx, caller, instance_id)
    return replace(details, may_comment=comments, holds_back=holds_back)


def with_groups(steps: Iterable[StepPreview]) -> list[StepPreview]:
    return [one for step in steps for one in (step, *step.groups)]


def reveal(caller: Caller, reasoned: Iterable[TimelineEntry | StepPreview]) -> None:
    """Only admins read a condition on person fields, which tells what those fields hold."""
    for one in reasoned if caller.can(Permission.TENANT_MANAGE) else ():
        if isinstance(one.reason, Phrase):
            one.reason = one.reason.revealed()


async def load_outcome(visit: GuestVisit, tx: Tx, caller: Caller, task_id: UUID) -> TaskOutcome:
    outcome = (await outcomes_of(tx, caller, [task_id])).get(task_id)
    if outcome is None:
        raise NotFound("There is no such task.")
    visit.names |= await names.names_of(tx, outcome.people)
    return outcome


async def task_to_decide(tx: Tx, caller: Caller, instance: InstanceView) -> UUID | None:
    """The viewer's own task on this request, or one delegated to them."""
    waiting = await list_tasks(
        tx, caller, TaskFilter(request_type=instance.request_type, limit=200)
    )
    return next((task.id for task in waiting.items if task.instance_id == instance.id), None)


def fact_of(visit: GuestVisit, field: Field, now: dict[str, Any], before: dict[str, Any]) -> Fact:
    value, earlier = field.value_in(now), field.value_in(before)
    text = shown(visit, field, value)
    was = None if earlier == value else shown(visit, field, earlier)
    former_table = table_of(visit, field, earlier) if was else None
    return Fact(field.label, text, was, table_of(visit, field, value), former_table)


def summary(visit: GuestVisit, schema: Schema, context: dict[str, Any]) -> str:
    """A few details on one line, for a list. People decide from it, so required ones lead."""
    fields = [field for field in fields_of(schema, context) if not field.holds_files]
    fields.sort(key=lambda field: (field.control in ("textarea", "json"), not field.required))
    facts = (fact_of(visit, field, context, context) for field in fields)
    first = islice((fact for fact in facts if fact.text), _SUMMARY_FIELDS)
    return " · ".join(f"{fact.label}: {fact.text[:200]}" for fact in first)


def people_named(schema: Schema, context: dict[str, Any]) -> list[str]:
    return list(people_in(fields_of(schema, context), context).values())


async def schema_of(tx: Tx, type: RequestType) -> Schema:
    """The type's schema, with the directory's projects as the choices for `project`."""
    schema = type.context_schema or {}
    properties = schema.get("properties", {})
    if not isinstance(project := properties.get("project"), dict) or "enum" in project:
        return schema
    known = [{"const": key, "title": name} for key, name in (await names.project_names(tx)).items()]
    return schema | {"properties": properties | {"project": {"oneOf": known} | project}}


async def schemas_of(tx: Tx, types: dict[str, RequestType], keys: set[str]) -> dict[str, Schema]:
    return {key: await schema_of(tx, types[key]) for key in keys}


async def all_types(tx: Tx) -> dict[str, RequestType]:
    """By key, in the order of their labels."""
    found = await request_types.all_types(tx)
    return {type.key: type for type in sorted(found, key=lambda type: type.label)}


def choices(types: dict[str, RequestType]) -> list[tuple[str, str]]:
    """For filters and pickers, which never show a draft."""
    return [(key, type.label) for key, type in types.items() if type.status != "DRAFT"]
