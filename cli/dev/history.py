"""Weeks of sample approvals, played through the real rules with the clock turned back."""

import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import yaml
from pydantic import Field

from cli.dev.receipts import with_receipts
from ntf.access import issuing
from ntf.access.permissions import Caller
from ntf.approvals.background.repair import repair
from ntf.approvals.chains import Chain
from ntf.approvals.commands import Command, Cuts, Start, When
from ntf.approvals.conversation.comments import NewComment, add_comment
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationInput
from ntf.approvals.rules.state import Instance
from ntf.approvals.setup import request_types, versions
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.tables import chains
from ntf.approvals.writing.engine import Engine
from ntf.db import Tx
from ntf.deliveries.models import WEBHOOK, Status
from ntf.deliveries.tables import deliveries
from ntf.directory.tables import grants, people
from ntf.ids import new_id
from ntf.notices.intake.fanout import consume_events
from ntf.notices.intake.subscriptions import NewSubscription, create_subscription
from ntf.outbox.entries import EVENT, Entry, Event
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime
from ntf.values import Data, Model
from ntf.webhooks.messages import delivery_of
from ntf.webhooks.rules import new_secret
from ntf.webhooks.tables import webhook_endpoints

ROUTINE_REQUESTS = 56
_COMPLETED = "ntf.instance.completed"


class Move(Model):
    after: float
    command: str
    comment: str | None = None
    context: Data | None = None
    lines: Cuts | None = None
    by: str | None = None  # who comments
    private: bool = False
    person: str | None = None
    when: When | None = None


class Request(Model):
    type: str
    title: str
    context: Data = Field(default_factory=dict)
    dates: dict[str, int] = Field(default_factory=dict)
    receipts: str | None = None  # The list whose lines each get one.
    hours_ago: float = 0
    requester: str = ""
    initiator: str | None = None
    moves: tuple[Move, ...] = ()


class History(Model):
    types: dict[str, request_types.RequestTypeInput]
    chains: dict[str, Chain]
    drafts: dict[str, Chain]
    subscriptions: list[NewSubscription]
    keys: list[issuing.KeyRequest]
    routine: list[Request]
    recent: list[Request]


@dataclass(order=True)
class _Thread:
    """One request being played, ordered by when something next happens to it."""

    wakes_at: datetime
    number: int
    request: Request = field(compare=False)
    moves: Iterator[Move] = field(compare=False)
    notifies: bool = field(compare=False)
    instance: Instance | None = field(default=None, compare=False)
    move: Move | None = field(default=None, compare=False)
    move_at: datetime | None = field(default=None, compare=False)


async def load(runtime: Runtime, tenant: str) -> None:
    """Needs a running worker, which takes over the requests that are still open."""
    history = History.parse(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))
    async with runtime.db.tenant(tenant) as tx:
        await _set_up(tx, history)
        completed = await _play(runtime, tx, await _threads(tx, history))
        await _record_webhooks(runtime, tx, completed)
        today = tx.now.astimezone(tx.settings.zone).date()
        away = {"starts_on": today - timedelta(1), "ends_on": today + timedelta(6)}
        grant = DelegationInput.parse({"delegate": "max", **away})
        await delegations.create_delegation(tx, Caller(tenant, "pia"), grant)
    await repair(runtime, tenant)


async def _set_up(tx: Tx, history: History) -> None:
    operator = Caller.operator(tx.tenant)
    for key, type in history.types.items():
        await put_request_type(tx, operator, key, type)
    for key, chain in history.chains.items():
        await versions.apply_chain(tx, operator, key, chain)
    await tx.execute(chains.update().values(effective_on=tx.now.date() - timedelta(90)))
    for key, chain in history.drafts.items():
        await versions.create_draft(tx, operator, key, chain)
    for subscription in history.subscriptions:
        await create_subscription(tx, operator, subscription)
    for service in history.keys:
        await issuing.issue_key(tx, operator, service)


async def _threads(tx: Tx, history: History) -> list[_Thread]:
    chance, numbers = random.Random(7), count(1001)
    # Those who hold a role may be their own only approver, and would be blocked.
    has_no_role = people.c.id.not_in(sa.select(grants.c.person_id))
    staff = sa.select(people.c.id).where(people.c.status == "ACTIVE", has_no_role)
    requesters = await tx.scalars(staff.order_by(people.c.id))

    def decisions() -> Iterator[Move]:
        while True:
            after = min(chance.lognormvariate(2, 1.2), 70)
            if chance.random() < 0.08:
                yield Move(after=after, command="reject", comment="Not this month, sorry.")
            yield Move(after=after, command="approve")

    def thread(request: Request, moves: Iterator[Move], notifies: bool) -> _Thread:
        begins = tx.now - timedelta(hours=request.hours_ago)
        return _Thread(begins, next(numbers), request, moves, notifies)

    threads = []
    for _ in range(ROUTINE_REQUESTS):
        own = {"requester": chance.choice(requesters), "hours_ago": chance.uniform(170, 1000)}
        request = chance.choice(history.routine).model_copy(update=own)
        threads.append(thread(request, decisions(), notifies=False))
    return threads + [thread(each, iter(each.moves), notifies=True) for each in history.recent]


async def _play(runtime: Runtime, tx: Tx, threads: list[_Thread]) -> list[Entry]:
    """In the order of time, because lists are sorted by id and ids by when they were made."""
    completed = []
    heapq.heapify(threads)
    while threads and threads[0].wakes_at <= tx.now:
        thread = heapq.heappop(threads)
        then = replace(tx, now=thread.wakes_at)
        thread.instance = instance = await _step(runtime, then, thread, tx.now)

        # Taken from the outbox here, or the relay would announce weeks of news at once.
        taken = outbox.delete().where(outbox.c.kind == EVENT).returning(outbox.c.id, outbox.c.body)
        events = [Entry(id, body, None, then.now) for id, body in sorted(await tx.all(taken))]
        completed += [event for event in events if event.body["type"] == _COMPLETED]
        if thread.notifies and events:
            await consume_events(runtime, then, events)

        if thread.move is None and (move := next(thread.moves, None)):
            thread.move, thread.move_at = move, then.now + timedelta(hours=move.after)
        moments = [moment for moment in (thread.move_at, instance.deadline) if moment]
        if moments and not instance.status.final:
            thread.wakes_at = min(moments)
            heapq.heappush(threads, thread)
    return completed


async def _step(runtime: Runtime, tx: Tx, thread: _Thread, present: datetime) -> Instance:
    request, instance, move = thread.request, thread.instance, thread.move
    engine = Engine(tx, request.type, f"REQ-{thread.number}")
    if instance is None:
        dates = {key: str(present.date() + timedelta(days)) for key, days in request.dates.items()}
        start: dict[str, Any] = request.model_dump(include={"requester", "initiator", "title"}) | {
            "request_type": request.type,
            "subject": engine.subject,
            "context": request.context | dates,
        }
        if key := request.receipts:
            claimant = Caller(tx.tenant, request.requester)
            start["context"][key] = await with_receipts(runtime, claimant, request.context[key])
        outcome = await engine.start(Start.parse(start), by_person=True)
    elif move is None or thread.move_at != tx.now:
        outcome = await engine.tick()
    elif move.command == "comment":
        thread.move = thread.move_at = None
        remark = NewComment.parse({"text": move.comment, "private": move.private})
        await add_comment(tx, Caller(tx.tenant, move.by), instance.id, remark)
        return instance
    else:
        who: dict[str, Any] = {"actor": instance.requester}
        if move.context:
            who["context"] = instance.context | move.context
        elif move.command == "answer":
            who = {"actor": instance.questions[0].person, "question_id": instance.questions[0].id}
        else:
            who = {"actor": instance.tasks[-1].assignee, "task_id": instance.tasks[-1].id}
        thread.move = thread.move_at = None
        said = move.model_dump(exclude={"after", "context", "by", "private"})
        outcome = await engine.act(Command.parse(who | said))
    assert outcome.change and not outcome.refusal, outcome.refusal
    return outcome.change.instance


async def _record_webhooks(runtime: Runtime, tx: Tx, completed: list[Entry]) -> None:
    """Written as rows, for an endpoint that is switched off: nothing is ever sent to it."""
    endpoint = {
        "id": (endpoint_id := new_id()),
        "url": "https://payroll.acme.example/ntf",
        "description": "Payroll (a sample: these deliveries are made up)",
        "event_types": [_COMPLETED],
        "secret": runtime.secrets.encrypt(new_secret()),
        "disabled_reason": "manual",
        "created_at": completed[0].created_at,
    }
    await tx.execute(webhook_endpoints.insert(), endpoint)
    rows = []
    for number, entry in enumerate(completed, 1):
        status, code = (Status.FAILED, 503) if number % 17 == 0 else (Status.SENT, 204)
        reason = f"http_{code}" if status is Status.FAILED else None
        at = entry.created_at
        attempt = {"at": at, "kind": status, "reason": reason, "http_status": code}
        rows.append(
            {
                "id": new_id(),
                "channel": WEBHOOK,
                "type": _COMPLETED,
                "endpoint_id": endpoint_id,
                "message_id": entry.id,
                "content": delivery_of(tx, endpoint_id, entry.id, Event.of(entry)).content,
                "status": status,
                "reason": reason,
                "attempts": 1,
                "events": [attempt | {"duration_ms": 60 + number * 37 % 140}],
                **dict.fromkeys(("created_at", "not_before", "finished_at"), at),
            }
        )
    await tx.execute(deliveries.insert(), rows)
