"""The reports of decisions and exceptions, on what the real engine writes."""

import csv
import io
from datetime import UTC, datetime

import pytest

from ntf.approvals.chains import Chain, Lines
from ntf.approvals.commands import Command, Source
from ntf.approvals.writing.engine import Engine
from ntf.reports import exports, sums
from tests.support.desk import MANAGER, Desk, named, ok
from tests.support.policies import BUDGET, by_limit, claim

LINES = {"field": "lines", "id": "id", "amount": "amount", "adjustable": True}


@pytest.fixture
async def desk(idle_org):
    return await Desk.open(idle_org)


async def report(desk, name, **params):
    return ok(await desk.call("ada", "GET", f"/reports/{name}", params=params))


async def columns(desk, name, *wanted, **params):
    """Oldest first."""
    items = (await report(desk, name, **params))["items"]
    return [tuple(item[column] for column in wanted) for item in reversed(items)]


async def test_a_decision_is_reported_with_the_amount_of_its_own_revision(desk, monkeypatch):
    await desk.register("expense", lines=LINES)
    await desk.chain(BUDGET | {"can_adjust": True}, named("fay", name="Finance"), key="expense")
    ok(await desk.call("ada", "PUT", "/departments/sales", {"head_id": "omar"}))
    first = await desk.start("eve", "expense", context=claim(("eng", 900)), title="=1+1")
    await desk.decide("dana", first, "send-back", "@Eve, split it")
    split = {"context": claim(("eng", 0.1), ("eng", 0.2), ("sales", 500)), "actor": "eve"}
    ok(await desk.module.post(f"/instances/{first['id']}/resubmit", json=split))
    (task,) = await desk.inbox("omar")
    cut = {"lines": [{"id": "c", "amount": 400}], "comment": "Too much"}
    ok(await desk.call("omar", "POST", f"/tasks/{task['id']}/approve", cut))
    await desk.decide("dana", first)
    await desk.decide("fay", first)

    wanted = ("actor_name", "decision", "revision", "group", "amount", "approved_amount")
    assert await columns(desk, "decisions", *wanted) == [
        ("Dana", "SENT_BACK", 1, "eng", 900, None),
        ("Omar", "APPROVED", 2, "sales", 500, 400),
        ("Dana", "APPROVED", 2, "eng", 0.3, 0.3),
        ("Fay", "APPROVED", 2, None, 500.3, 400.3),
    ]
    assert await columns(desk, "exceptions", "actor") == []
    for only, actors in [
        ({"actor": "dana", "decision": "APPROVED"}, [("dana",)]),
        ({"decision": "SENT_BACK", "source": "API", "requester": "eve"}, [("dana",)]),
        ({"source": "CONSOLE"}, []),
        ({"requester": "max"}, []),
        ({"request_type": "leave"}, []),
        ({"ends_on": "2020-01-01"}, []),
    ]:
        assert await columns(desk, "decisions", "actor", **only) == actors, only
    page = await report(desk, "decisions", limit=3)
    assert await columns(desk, "decisions", "revision", cursor=page["next_cursor"]) == [(1,)]

    monkeypatch.setattr(exports, "_CHUNK_WITH_CONTEXTS", 3)
    file = await desk.call("ada", "GET", "/reports/decisions?format=csv&limit=1")
    last, *_, oldest = rows = list(csv.DictReader(io.StringIO(file.text)))
    assert (len(rows), last["step_name"], last["approved_amount"]) == (4, "Finance", "400.3")
    assert (oldest["title"], oldest["comment"]) == ("'=1+1", "'@Eve, split it")


async def test_each_kind_of_exception_is_listed_and_a_plain_approval_is_not(desk):
    keeps = MANAGER | {"id": "manager", "keep_approval": {"ignore": ["note"]}}
    await desk.chain(keeps, named("fay", id="finance"), key="device")
    await desk.chain(MANAGER | {"condition": "days > 5"}, key="overtime")
    await desk.chain(MANAGER, named("max"), key="permission")

    await desk.decide("max", await desk.start(subject="plain"))
    await desk.start("eve", "overtime", subject="no step")
    await desk.start(initiator="max", subject="covered")
    await desk.decide(
        "dana", await desk.start("max", "claim", context={"amount": 30_000}, subject="carried")
    )
    given = await desk.start(subject="given")
    to_pia = {"to": "pia", "comment": "Max is away"}
    ok(await desk.call("ada", "POST", f"/tasks/{given['tasks'][0]['id']}/reassign", to_pia))
    await desk.decide("pia", given)
    await desk.start(subject="signalled")
    async with desk.org.tx() as tx:
        signal = Command(command="approve", actor="max", command_id="1")
        await Engine(tx, "leave", "signalled", Source.TEMPORAL).act(signal)
    twice = await desk.start("eve", "permission", subject="twice")
    await desk.decide("max", twice)
    await desk.decide("max", twice, "reject", "No")
    kept = await desk.start("eve", "device", subject="kept")
    await desk.decide("max", kept)
    noted = {"context": {"days": 2, "note": "x"}, "actor": "eve"}
    ok(await desk.module.post(f"/instances/{kept['id']}/edit", json=noted))
    newer = await desk.chain(named("hana", id="hr"), named("fay", id="finance"), key="device")
    move = f"/workflows/device/versions/{newer['version']}/move"
    ok(await desk.call("ada", "POST", move, {"comment": "New policy"}))
    await desk.decide("hana", kept)

    assert await columns(desk, "exceptions", "subject", "actor", "exceptions") == [
        ("no step", None, ["AUTOMATIC"]),
        ("covered", "max", ["COVERED"]),
        ("carried", "dana", ["AUTOMATIC", "TWO_STEPS"]),
        ("given", "pia", ["REASSIGNED"]),
        ("signalled", "max", ["TEMPORAL"]),
        ("twice", "max", ["TWO_STEPS"]),
        ("kept", "max", ["KEPT"]),
        ("kept", "hana", ["MOVED"]),
    ]
    only = await columns(desk, "exceptions", "subject", "amount", exception="TWO_STEPS")
    assert only == [("carried", 30_000), ("twice", None)]
    steps = await columns(desk, "decisions", "step", "step_id", instance_id=kept["id"])
    assert steps == [(1, "manager"), (1, "hr")]


async def test_a_delegate_and_an_added_approver_are_told_from_the_steps_own(desk):
    await desk.chain(MANAGER, named("fay", can_add=True), named("finn", can_add=True))
    days = dict.fromkeys(["starts_on", "ends_on"], f"{datetime.now(UTC):%F}")
    ok(await desk.call("max", "POST", "/delegations", {"delegate": "pia", **days}))
    request = await desk.start()
    await desk.decide("pia", request)
    for adder, added in (("fay", "pia"), ("finn", "hana")):
        (task,) = await desk.inbox(adder)
        first = {"person": added, "when": "BEFORE", "comment": "Please look"}
        ok(await desk.call(adder, "POST", f"/tasks/{task['id']}/add-approver", first))
        if adder == "fay":
            await desk.decide(added, request)
            await desk.decide(adder, request)
    await desk.decide("hana", request, "reject", "No")

    assert await columns(
        desk, "decisions", "step", "actor", "acting_for", "added", "exceptions"
    ) == [
        (1, "pia", "max", False, []),
        (2, "pia", None, True, ["TWO_STEPS"]),
        (2, "fay", None, False, []),
        (3, "hana", None, True, []),
    ]


MONEY = {"type": "number", "format": "money"}
BY_COST = by_limit(resolver_args=by_limit()["resolver_args"] | {"amount": "trip.cost"})
BY_FULL_NAME = by_limit(resolver_args=by_limit()["resolver_args"] | {"amount": "context.cost"})


@pytest.mark.parametrize(
    ("step", "fields", "context", "amount"),
    [
        (by_limit(), {}, {"total": 5, "amount": 7}, 5),
        (BY_COST, {}, {"trip": {"cost": 5}, "amount": 7}, 5),
        (BY_FULL_NAME, {}, {"cost": 5, "amount": 7}, 5),
        (MANAGER, {"fare": MONEY}, {"fare": 5, "amount": 7}, 7),
        (MANAGER, {"fare": MONEY}, {"fare": 5}, 5),
        (MANAGER, {"fare": MONEY, "tip": MONEY}, {"fare": 5, "tip": 1}, None),
        (MANAGER, {}, {"amount": "plenty"}, None),
    ],
)
def test_an_amount_is_given_only_where_one_field_is_it(step, fields, context, amount):
    chain = Chain.parse({"steps": [step]})
    assert sums.in_a_field(context, chain, {"properties": fields}) == amount


def test_an_erased_request_has_no_amount():
    assert sums.of_lines({}, Lines(**LINES), [], None) == (None, None)
