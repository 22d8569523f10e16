"""The outbox consumer that turns events into requests, and plans them in the same transaction."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.lookups import find_people
from ntf.conditions import evaluate
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.ids import new_id
from ntf.notices import catalog, planning, withdrawal
from ntf.notices.admission import Job
from ntf.notices.definitions import NoticeType
from ntf.notices.models import EventRequest
from ntf.notices.subscriptions import Subscription, from_row, shipped_subscriptions
from ntf.outbox.entries import Entry, Event
from ntf.runtime import Runtime
from ntf.tenant_settings import SYSTEM_TENANT

# In place of a service's name, on the requests that NTF's own events make.
OWN_EVENTS = "subscription:"
_TASK_CLOSED = "ntf.task.closed"
# What an event is about: the first of these that it has. Repeats about one thing can collapse.
_SUBJECTS = ("subject", "endpoint_id", "channel", "kind")

_SUBSCRIPTIONS = sa.text("""
    SELECT id, event_type, notice_type, recipients, condition FROM ntf.subscriptions
    WHERE event_type = ANY(:types) ORDER BY id
""")


async def consume_events(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    events = [Event.of(entry) for entry in entries]
    own = await tx.all(_SUBSCRIPTIONS, {"types": list({event.type for event in events})})
    rules = dict(shipped_subscriptions())
    for rule in map(from_row, own):
        rules[rule.event_type] = [*rules.get(rule.event_type, ()), rule]
    matched = [
        (event, rule, job)
        for event in events
        for rule in rules.get(event.type, ())
        if (job := _match(event, rule))
    ]
    closed = [UUID(event.data["task_id"]) for event in events if event.type == _TASK_CLOSED]
    if not matched and not closed:
        return

    await planning.lock(tx)
    await withdrawal.withdraw_tasks(tx, closed)
    types = await catalog.load(tx, {rule.notice_type for _, rule, _ in matched})
    jobs = []
    for event, rule, job in matched:
        if job.outcome == "PENDING":
            try:
                job.request = await _request(tx, event, rule, types[rule.notice_type].type)
            except Invalid as error:
                job.refuse(error)
        if job.request or job.problems:
            jobs.append(job)
    if jobs:
        await planning.plan(runtime, tx, jobs, types)


def _match(event: Event, rule: Subscription) -> Job | None:
    """A condition that cannot be evaluated is not false: it leaves an INVALID request."""
    problem = None
    try:
        if rule.condition and not evaluate(rule.condition, event.data, "data"):
            return None
    except Invalid as error:
        problem = error
    source = f"{event.service}/" if event.service else ""
    job = Job(
        id=new_id(),
        service=f"{source}{OWN_EVENTS}{rule.id}",
        kind="event",
        repeat_key=event.id,
        type=rule.notice_type,
        created_at=event.at,
        event=(event.service, event.id),
    )
    if problem:
        job.refuse(problem)
    return job


async def _request(
    tx: Tx, event: Event, rule: Subscription, type: NoticeType
) -> EventRequest | None:
    data = event.data
    audience = await _audience(tx, rule, data)
    actor = _text(data.get("actor"))
    # NTF tells nobody of what they have just done themselves.
    if rule.shipped and actor and not data.get("auto"):
        audience["people"] = [person for person in audience["people"] if person != actor]
    if rule.shipped and not any(audience.values()):
        return None
    about_open_task = event.type.startswith("ntf.task.") and event.type != _TASK_CLOSED
    subject = next(filter(None, (_text(data.get(name)) for name in _SUBJECTS)), None)
    task_id = data["task_id"] if about_open_task else None
    return EventRequest.parse(
        {
            "type": type.key,
            "repeat_key": event.id,
            "audience": audience,
            "actor": actor,
            "subject": subject,
            "scope": task_id or _text(data.get("request_type")),
            "data": _fitted(data, type),
            "task_id": task_id,
            "shipped": rule.shipped,
        }
    )


def _fitted(data: Mapping[str, Any], type: NoticeType) -> dict[str, Any]:
    """An event may say more than the type's closed schema allows. Null counts as absent."""
    return {name: data[name] for name in type.fields if data.get(name) is not None}


async def _audience(tx: Tx, rule: Subscription, data: Mapping[str, Any]) -> dict[str, Any]:
    people: list[str] = []
    roles: list[str] = []
    for recipient in rule.recipients:
        if recipient.field:
            people += _people_in(data, recipient.field, required=not rule.shipped)
        elif recipient.person:
            people.append(recipient.person)
        elif finder := recipient.finder:
            context = data["context"] if isinstance(data.get("context"), dict) else dict(data)
            for requester in _people_in(data, "requester", required=True)[:1]:
                people += await find_people(tx, finder, requester, context)
        else:
            roles += [recipient.role] if recipient.role else ADMIN_ROLES
    operators = rule.shipped and bool(roles) and tx.tenant == SYSTEM_TENANT
    return {"people": people, "roles": sorted(set(roles)), "system": operators}


def _people_in(data: Mapping[str, Any], path: str, *, required: bool) -> list[str]:
    value: Any = data
    for name in path.split("."):
        if not isinstance(value, dict) or name not in value:
            if required:
                raise Invalid.field(f"data.{path}", "is required to find the recipients")
            return []
        value = value[name]
    found = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(person, str) for person in found):
        raise Invalid.field(f"data.{path}", "must be a person's id as text, or a list of them")
    return found


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value.encode()) <= 200 else None
