"""What a subscription's condition can be about, for each of NTF's own events."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from api.console.language import N_
from api.console.visits import GuestVisit
from api.console.wording.conditions import ConditionWords
from ntf.approvals.setup.request_types import RequestType
from ntf.conditions.clauses import Subject, subjects_of
from ntf.conditions.clauses.model import Guard, Kind

_FIELDS: dict[str, tuple[str, Kind]] = {
    "request_type": (N_("Request type"), "choice"),
    "status": (N_("Status"), "choice"),
    "requester": (N_("Requester"), "person"),
    "initiator": (N_("Filed by"), "person"),
    "actor": (N_("Done by"), "person"),
    "auto": (N_("Automatic"), "boolean"),
    "step": (N_("Step"), "number"),
    "step_name": (N_("Step name"), "text"),
    "assignee": (N_("Assigned to"), "person"),
    "escalation_level": (N_("Times escalated"), "number"),
    "recipient": (N_("Recipient"), "person"),
    "required": (N_("Must be delivered"), "boolean"),
}
_STATUSES = {
    "RUNNING": N_("Waiting"),
    "BLOCKED": N_("Blocked"),
    "SENT_BACK": N_("Sent back"),
    "APPROVED": N_("Approved"),
    "REJECTED": N_("Rejected"),
    "CANCELLED": N_("Cancelled"),
}
_INSTANCE = ("request_type", "status", "requester", "initiator", "context")
_STEP = (*_INSTANCE, "step", "step_name")
_OPEN_TASK = (*_STEP, "assignee", "escalation_level")
EVENTS: dict[str, tuple[str, ...]] = {
    "ntf.instance.started": _INSTANCE,
    "ntf.instance.revised": (*_INSTANCE, "actor"),
    "ntf.instance.adjusted": (*_STEP, "actor"),
    "ntf.instance.approver_added": (*_STEP, "actor"),
    "ntf.instance.step_approved": _STEP,
    "ntf.instance.watcher_added": (*_INSTANCE, "actor"),
    "ntf.instance.watcher_removed": (*_INSTANCE, "actor"),
    "ntf.instance.moved": (*_INSTANCE, "actor"),
    "ntf.instance.sent_back": (*_INSTANCE, "actor"),
    "ntf.instance.completed": (*_INSTANCE, "actor", "auto"),
    "ntf.instance.blocked": _STEP,
    "ntf.instance.stuck": _STEP,
    "ntf.instance.resolved": _INSTANCE,
    "ntf.handler.failed": _INSTANCE,
    "ntf.handler.held": _INSTANCE,
    "ntf.task.created": _OPEN_TASK,
    "ntf.task.escalated": _OPEN_TASK,
    "ntf.task.reassigned": _OPEN_TASK,
    "ntf.task.reminded": _OPEN_TASK,
    "ntf.task.delegated": _OPEN_TASK,
    "ntf.task.resumed": _OPEN_TASK,
    "ntf.task.closed": (*_STEP, "assignee", "actor"),
    "ntf.message.failed": ("recipient", "required"),
}


def words_for(visit: GuestVisit, event_type: str, types: Sequence[RequestType]) -> ConditionWords:
    """A module's event declares no fields, so its conditions are formulas."""
    choices = {
        "request_type": tuple((type.key, type.label) for type in types),
        "status": tuple((code, visit.translate(label)) for code, label in _STATUSES.items()),
    }
    names, subjects = EVENTS.get(event_type, ()), []
    for name in filter(_FIELDS.__contains__, names):
        label, kind = _FIELDS[name]
        subjects.append(Subject((name,), visit.translate(label), kind, choices.get(name, ())))
    if "context" in names:
        subjects += _of_forms(visit, types)
    return ConditionWords(visit, subjects, "data")


def _of_forms(visit: GuestVisit, types: Sequence[RequestType]) -> Iterator[Subject]:
    """An event may be of any type. A field is left out if it is of another kind in another form."""
    namesakes = defaultdict(list)
    for type in types:
        for subject in subjects_of(type.context_schema):
            namesakes[subject.key].append(subject)
    for found in namesakes.values():
        if len({subject.kind for subject in found}) > 1:
            continue
        first, choices = found[0], [choice for subject in found for choice in subject.choices]
        guards = {Guard(first.path[:1]), *(guard for subject in found for guard in subject.guards)}
        yield replace(
            first,
            path=("context", *first.path),
            label=visit.gettext("Request: %(field)s", field=first.label),
            choices=tuple({repr(value): (value, label) for value, label in choices}.values()),
            guards=tuple(
                Guard(("context", *guard.path), guard.null)
                for guard in sorted(guards, key=lambda guard: (len(guard.path), guard.null))
            ),
        )
