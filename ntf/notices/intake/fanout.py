"""The outbox consumer that turns events into requests, and plans them in the same transaction."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.writing.lookups import find_people
from ntf.conditions import evaluate
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.ids import new_id
from ntf.limits import budget
from ntf.notices.intake import alerts, loops, questions
from ntf.notices.intake.subscriptions import Subscription, listening_to
from ntf.notices.models import EventRequest
from ntf.notices.planning import planner, withdrawal
from ntf.notices.planning.admission import Job
from ntf.notices.types import catalog
from ntf.notices.types.definitions import NoticeType
from ntf.outbox.entries import Entry, Event
from ntf.runtime import Runtime
from ntf.tenant_settings import SYSTEM_TENANT

# In place of a service's name, on the requests that NTF's own events make.
OWN_EVENTS = "subscription:"
_TASK_CLOSED = "ntf.task.closed"
# Their shipped notices are for those who can decide the task, and last as long as it does.
_FOR_APPROVERS = ("ntf.question.answered", "ntf.question.closed")
_LOOP = "it would repeat for ever: notices of this subscription lead back to this event"
# What an event is about: the first of these that it has. Repeats about one thing can collapse.
_SUBJECTS = ("subject", "endpoint_id", "channel", "kind")

_TOLD = sa.text("""
    SELECT n.recipient FROM ntf.notice_requests r JOIN ntf.notices n ON n.id = ANY(r.notice_ids)
    WHERE r.service = ANY(:services) AND r.kind = 'event' AND r.repeat_key = :event
      AND r.type = :type AND n.recipient IS NOT NULL
""")


async def consume_events(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    events = [Event.of(entry) for entry in entries]
    rules = await _rules(tx, {event.type for event in events})
    matched = [
        (event, rule, job)
        for event in events
        for rule in rules.get(event.type, ())
        if await _matches(job := _job(event, rule), event, rule)
    ]
    closed = [UUID(event.data["task_id"]) for event in events if event.type == _TASK_CLOSED]
    troubled, asked = alerts.instances_in(events), questions.ids_in(events)
    if not (matched or closed or troubled or asked):
        return

    await planner.lock(tx)
    await withdrawal.withdraw_tasks(tx, closed)
    types = await catalog.load(tx, {rule.notice_type for _, rule, _ in matched})
    jobs = []
    for event, rule, job in matched:
        if await _closes_a_loop(tx, event, rule):
            job.end("INVALID", "subscription_loop", _LOOP, field="event_type")
        await _fill(tx, job, event, rule, types[rule.notice_type].type)
        if job.request or job.problems:
            jobs.append(job)
    if jobs:
        await planner.plan(runtime, tx, jobs, types)
    await alerts.withdraw_resolved(tx, troubled)
    await questions.withdraw_closed(tx, asked)


async def reopen(tx: Tx, job: Job, stored: Mapping[str, Any]) -> None:
    """Makes a replayed request again from its event, by the subscription as it stands now."""
    source = job.service.rpartition(OWN_EVENTS)[0].removesuffix("/") or None
    event = Event(job.repeat_key, stored["event_type"], stored["data"], source, job.created_at)
    rules = (await _rules(tx, [event.type])).get(event.type, ())
    by_service = {_service(event, rule): rule for rule in rules}
    if (rule := by_service.get(job.service)) is None:
        job.end("INVALID", "no_subscription", "its subscription no longer takes this event")
        return
    job.event, job.type = event, rule.notice_type
    if await _matches(job, event, rule):
        await _fill(tx, job, event, rule, (await catalog.find(tx, rule.notice_type)).type)
    if job.request:
        siblings = {"services": list(by_service), "event": event.id, "type": job.type}
        told = await tx.scalars(_TOLD, siblings)
        job.request = job.request.model_copy(update={"exclude": [*job.request.exclude, *told]})
    elif job.outcome == "PENDING":
        job.end("EMPTY_AUDIENCE", "not_subscribed", "its subscription tells nobody of this event")


async def _rules(tx: Tx, event_types: Collection[str]) -> Mapping[str, Sequence[Subscription]]:
    rules: dict[str, list[Subscription]] = {}
    for rule in await listening_to(tx, event_types):
        rules.setdefault(rule.event_type, []).append(rule)
    return rules


async def _closes_a_loop(tx: Tx, event: Event, rule: Subscription) -> bool:
    """Whether the event came of this subscription's notice, or of one that it can set off.

    Saving refuses the loops that it can foresee. This stops the rest, and any that is stored.
    """
    causes = await loops.causes(tx, event)
    if not causes:
        return False
    rules = await listening_to(tx, loops.RAISED_BY_NOTICES)
    types = await catalog.load(tx, {each.notice_type for each in (rule, *rules)})
    reached = {rule.id, *loops.paths_from(rule, rules, types)}
    return any(OWN_EVENTS + id in causes for id in reached)


def _service(event: Event, rule: Subscription) -> str:
    source = f"{event.service}/" if event.service else ""
    return f"{source}{OWN_EVENTS}{rule.id}"


def _job(event: Event, rule: Subscription) -> Job:
    return Job(
        id=new_id(),
        service=_service(event, rule),
        kind="event",
        repeat_key=event.id,
        type=rule.notice_type,
        created_at=event.at,
        event=event,
    )


async def _matches(job: Job, event: Event, rule: Subscription) -> bool:
    """A condition that cannot be evaluated is not false: it leaves an INVALID request."""
    # In NTF's own events a null is meant, such as the actor of an automatic approval.
    nullable = () if event.service else event.data.keys()
    try:
        return not rule.condition or await budget.run(
            partial(evaluate, rule.condition, event.data, "data", nullable)
        )
    except Invalid as error:
        job.refuse(error)
        return True


async def _fill(tx: Tx, job: Job, event: Event, rule: Subscription, type: NoticeType) -> None:
    if job.outcome == "PENDING":
        try:
            job.request = await _request(tx, event, rule, type)
        except Invalid as error:
            job.refuse(error)


async def _request(
    tx: Tx, event: Event, rule: Subscription, type: NoticeType
) -> EventRequest | None:
    data = event.data
    audience = await _audience(tx, rule, data)
    actor = _text(data.get("actor"))
    # NTF tells nobody of what they have just done themselves.
    if rule.shipped and actor and not data.get("auto"):
        audience["people"] = [person for person in audience["people"] if person != actor]
    # One summary tells of many requests that change hands together.
    if rule.shipped and (summarised := data.get("summarised_for")):
        audience["people"] = [person for person in audience["people"] if person not in summarised]
    if rule.shipped and (data.get("summarised") or not any(audience.values())):
        return None
    about_open_task = event.type.startswith("ntf.task.") and event.type != _TASK_CLOSED
    about_open_task |= rule.shipped and event.type in _FOR_APPROVERS
    # Whatever a subscription says, and whatever roles they hold.
    private = event.type == "ntf.comment.added" and data["private"]
    subject = next(filter(None, (_text(data.get(name)) for name in _SUBJECTS)), None)
    task_id = data["task_id"] if about_open_task else None
    return EventRequest.parse(
        {
            "type": type.key,
            "repeat_key": event.id,
            "audience": audience,
            "exclude": [data["requester"], data["initiator"]] if private else [],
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
