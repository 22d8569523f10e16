"""What a module can rely on. Every test runs against the stand-in, and against NTF itself."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import get_args
from uuid import uuid4

import pytest
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from ntf_client import Approvals, Refused, handlers
from ntf_client.payloads import HandlerName
from ntf_client.testing import InMemoryApprovals
from tests.support.desk import Desk, named, ok
from tests.support.org import Org
from tests.support.waiting import eventually

LINES = {"field": "items", "id": "id", "amount": "amount", "adjustable": True}
CLAIM = {"items": [{"id": "taxi", "amount": 40.1}, {"id": "hotel", "amount": 200.2}]}
# By request type: who approves, and its lines.
TYPES = {"trip": (["max", ["fay", "finn"]], LINES), "note": (["max"], None), "free": ([], None)}


@dataclass
class Module:
    """A module with a client for each type, whose handlers note their calls."""

    tenant: str
    clients: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)

    def handlers(self):
        def noting(name):
            async def handle(callback):
                self.calls.append((name, callback))
                if callback.comment == "Break the handler":
                    raise ApplicationError("No such account", non_retryable=True)

            return handle

        return handlers(**{name: noting(name) for name in get_args(HandlerName)})


@pytest.fixture(scope="module")
def stand_in():
    module = Module("acme")
    for key, (steps, lines) in TYPES.items():
        module.clients[key] = InMemoryApprovals(
            "acme", key, steps=steps, lines=lines, handlers=module.handlers()
        )
    return module


@pytest.fixture(scope="module")
async def service(runtime, app):
    org = await Org.create(runtime, app)
    desk = Desk(org, await org.service())
    module = Module(org.tenant)
    for key, (steps, lines) in TYPES.items():
        await desk.register(key, lines=lines)
        people = ([step] if isinstance(step, str) else step for step in steps)
        chain = [named(*step, use_fallback=False, can_adjust=bool(lines)) for step in people]
        chain = {"steps": chain or [named("max", condition="1 > 2")], "on_behalf_mode": "NONE"}
        ok(await desk.call("ada", "PUT", f"/workflows/{key}", chain))
        module.clients[key] = Approvals(desk.temporal, org.tenant, key)
    async with Worker(desk.temporal, task_queue=desk.queue, activities=module.handlers()):
        yield module


@pytest.fixture(params=["stand_in", "service"])
def module(request):
    return request.getfixturevalue(request.param)


class Request:
    """A client's methods, for one new subject."""

    def __init__(self, module, type):
        self.module, self.type, self.subject = module, type, uuid4().hex

    def __getattr__(self, method):
        call = getattr(self.module.clients[self.type], method)
        return lambda **given: call(self.subject, **given)

    async def file(self, requester="eve", context=CLAIM, **given):
        self.started = await self.start(requester=requester, context=context, **given)
        return self

    async def tasks(self):
        return {task.assignee: task.id for task in await self.open_tasks()}

    @property
    def calls(self):
        return [call for call in self.module.calls if call[1].subject == self.subject]


async def refusal(call):
    with pytest.raises(Refused) as refused:
        await call
    return refused.value.problem["status"], refused.value.code


async def test_the_last_approval_calls_the_handler_with_what_is_left_after_cuts(module):
    trip = await Request(module, "trip").file()
    waiting = asyncio.create_task(trip.wait())

    assert (await trip.approve(actor="max")).status == "RUNNING"
    assert {(t.assignee, t.step) for t in await trip.open_tasks()} == {("fay", 2), ("finn", 2)}
    assert not (waiting.done() or trip.calls)
    decided = await trip.approve(actor="finn", lines={"hotel": Decimal("150.20")}, comment="Cap")

    assert decided == await waiting
    assert decided.status == "APPROVED"
    [(name, callback)] = trip.calls
    assert name == "on_approved"
    assert callback.model_dump(exclude={"callback_id"}) == {
        "tenant": module.tenant,
        "instance_id": trip.started.instance_id,
        "request_type": "trip",
        "subject": trip.subject,
        "revision": 1,
        "context": CLAIM,
        "actor": "finn",
        "comment": "Cap",
        "requester": "eve",
        "approved_lines": [
            {"id": "taxi", "claimed": Decimal("40.1"), "approved": Decimal("40.1")},
            {"id": "hotel", "claimed": Decimal("200.2"), "approved": Decimal("150.2")},
        ],
        "approved_amount": Decimal("190.3"),
    }


async def test_a_request_that_is_sent_back_starts_again_and_is_decided_by_task(module):
    trip, less = await Request(module, "trip").file(), {"items": CLAIM["items"][:1]}
    old = (await trip.tasks())["max"]

    assert (await trip.send_back(actor="max", comment="No hotel")).status == "SENT_BACK"
    assert await refusal(trip.approve(actor="max")) == (409, "task_closed")
    assert (await trip.resubmit(actor="eve", context=less)).status == "RUNNING"
    assert await refusal(trip.approve(actor="max")) == (409, "task_id_required")
    assert await refusal(trip.approve(actor="max", task_id=old)) == (409, "task_closed")
    [new] = await trip.open_tasks()
    assert (new.assignee, new.step, new.revision, new.group) == ("max", 1, 2, None)
    await trip.reject(actor="max", comment="No taxi", task_id=new.id)

    assert (await trip.wait()).status == "REJECTED"
    assert await trip.open_tasks() == []
    assert [(n, c.revision, c.context, c.comment, c.approved_amount) for n, c in trip.calls] == [
        ("on_sent_back", 1, CLAIM, "No hotel", None),
        ("on_rejected", 2, less, "No taxi", None),
    ]
    assert len({callback.callback_id for _, callback in trip.calls}) == 2


async def test_a_decimal_is_a_number_wherever_it_is_in_a_context(module):
    @dataclass
    class Item:
        id: Decimal
        amount: Decimal

    context = {"items": (Item(Decimal(7), Decimal("40.10")),), "on": date(2027, 1, 4)}
    trip = await Request(module, "trip").file(context=context)
    await trip.withdraw(actor="eve")
    await trip.wait()

    [(_, callback)] = trip.calls
    assert callback.context == {"items": [{"id": 7, "amount": 40.1}], "on": "2027-01-04"}


async def test_a_refused_decision_changes_nothing(module):
    trip = await Request(module, "trip").file()
    await trip.approve(actor="max")
    tasks, why = await trip.tasks(), {"actor": "fay", "comment": "Why"}

    for call, expected in [
        (trip.approve(actor="pia"), (403, "not_an_approver")),
        (trip.approve(actor="eve"), (403, "not_eligible")),
        (trip.approve(actor="max"), (409, "task_id_required")),
        (trip.approve(actor="fay", task_id=tasks["finn"]), (403, "not_eligible")),
        (trip.approve(actor="fay", task_id=uuid4()), (404, "not_found")),
        (trip.approve(actor="fay", task_id="first"), (422, "invalid")),
        (trip.approve(actor="fay", comment="x" * 4001), (422, "invalid")),
        (trip.reject(actor="fay", comment=" "), (422, "comment_required")),
        (trip.send_back(actor="fay", comment=""), (422, "comment_required")),
        (trip.approve(actor="fay", lines={"taxi": 1}), (422, "comment_required")),
        (trip.approve(**why, lines={"taxi": 1, "bar": 1}), (422, "unknown_line")),
        (trip.approve(**why, lines={"taxi": 40.11}), (422, "amount_raised")),
        (trip.approve(**why, lines={"taxi": -1}), (422, "invalid")),
    ]:
        assert await refusal(call) == expected

    assert await trip.tasks() == tasks
    await trip.approve(actor="fay")
    await trip.wait()
    assert [callback.approved_amount for _, callback in trip.calls] == [Decimal("240.3")]


async def test_only_its_parties_edit_or_withdraw_a_request_and_only_while_it_is_open(module):
    note = await Request(module, "note").file(initiator="dana")

    for call, expected in [
        (note.withdraw(actor="max"), (403, "not_the_requester")),
        (note.resubmit(actor="eve"), (409, "not_sent_back")),
        (note.cancel(actor="eve"), (409, "not_approved")),
        (note.approve(actor="max", comment="Why", lines={1: 1}), (422, "not_adjustable")),
    ]:
        assert await refusal(call) == expected
    await note.edit(actor="eve", context={"days": 1})
    await note.withdraw(actor="dana", comment="Plans changed")

    assert (await note.wait()).status == "CANCELLED"
    assert await refusal(note.edit(actor="eve", context={})) == (409, "instance_closed")
    assert [(name, c.actor, c.revision, c.context) for name, c in note.calls] == [
        ("on_cancelled", "dana", 2, {"days": 1})
    ]


async def test_a_repeated_command_gets_its_first_outcome_and_acts_once(module):
    trip = await Request(module, "trip").file()

    assert await refusal(trip.approve(actor="fay", command_id="early")) == (403, "not_an_approver")
    await trip.approve(actor="max", command_id="a")
    assert (await trip.approve(actor="max", command_id="a")).status == "RUNNING"
    assert await refusal(trip.approve(actor="fay", command_id="early")) == (403, "not_an_approver")
    assert await refusal(trip.approve(actor="fay", command_id="a")) == (409, "id_reused")
    twice = await asyncio.gather(*(trip.approve(actor="fay", command_id="b") for _ in range(2)))

    assert twice == [await trip.wait()] * 2
    assert await refusal(trip.approve(actor="finn")) == (409, "task_closed")
    assert [name for name, _ in trip.calls] == ["on_approved"]


async def test_a_start_may_be_repeated_but_not_with_other_content(module):
    note = await Request(module, "note").file(context={"days": 1})
    await note.edit(actor="eve", context={"days": 2})

    assert await note.start(requester="eve", initiator="eve", context={"days": 1.0}) == note.started
    for other in ({"context": {"days": 2}}, {"context": {"days": True}}, {"title": "Trip"}):
        given = {"requester": "eve", "context": {"days": 1}} | other
        assert await refusal(note.start(**given)) == (409, "subject_taken")


async def test_a_refused_start_leaves_the_subject_free(module):
    trip, taxi = Request(module, "trip"), CLAIM["items"][0]

    for given, expected in [
        ({"context": {}}, (422, "invalid")),
        ({"context": {"items": [taxi | {"amount": "40"}]}}, (422, "invalid")),
        ({"context": CLAIM | {"rate": Decimal("NaN")}}, (422, "invalid")),
        ({"context": {"items": [taxi, taxi]}}, (422, "duplicate_line")),
        ({"context": CLAIM | {"note": "x" * 33_000}}, (422, "invalid")),
        ({"context": {"note": "x" * 1_100_000}}, (413, "too_large")),
        ({"cancellable_until": datetime(2099, 1, 1)}, (422, "invalid")),  # noqa: DTZ001
    ]:
        assert await refusal(trip.file(**given)) == expected
    assert await refusal(trip.approve(actor="max")) == (404, "not_found")
    assert await refusal(trip.wait()) == (404, "not_found")
    assert await refusal(trip.open_tasks()) == (404, "not_found")

    assert (await trip.file()).started.status == "RUNNING"


async def test_an_approved_request_can_be_cancelled_only_until_its_limit(module):
    now, hour = datetime.now(UTC), timedelta(hours=1)
    late = await Request(module, "free").file(cancellable_until=now - hour)
    timely = await Request(module, "free").file(cancellable_until=now + hour)

    assert late.started.status == "APPROVED"
    assert await refusal(late.cancel(actor="eve")) == (409, "not_cancellable")
    assert (await timely.cancel(actor="eve")).status == "CANCELLED"

    await eventually(lambda: asyncio.sleep(0, len(timely.calls) == 2))
    assert [(n, c.actor) for n, c in timely.calls] == [
        ("on_approved", None),
        ("on_cancelled", "eve"),
    ]


async def test_a_request_is_blocked_if_its_only_approver_is_the_requester(module):
    note = await Request(module, "note").file(requester="max")

    assert note.started.status == "BLOCKED"
    assert await refusal(note.approve(actor="max")) == (409, "task_closed")


async def test_a_handler_that_gives_up_leaves_the_decision_standing(module):
    note = await Request(module, "note").file()

    await note.approve(actor="max", comment="Break the handler")

    result = await note.wait()
    assert (result.status, result.handler_error) == ("APPROVED", "No such account")
    assert len(note.calls) == 1
