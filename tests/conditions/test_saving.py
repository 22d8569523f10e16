"""A chain and its type's schema are held to each other, whichever is saved last."""

import pytest

from ntf.access.permissions import Caller
from ntf.approvals.setup import versions
from ntf.approvals.tables import request_types
from ntf.conditions import UnknownChoice, check_condition
from ntf.errors import Invalid
from tests.support.desk import MANAGER, Desk, holders, named, ok


@pytest.fixture
async def desk(idle_org):
    return await Desk.open(idle_org)


def form(*choices):
    return {"context_schema": {"properties": {"trip": {"enum": list(choices)}}}}


def chain(value, **options):
    return {"steps": [MANAGER, named("fay", condition=f'trip == "{value}"')], **options}


def refusal(response):
    assert (response.status_code, response.json()["code"]) == (422, "unknown_choice")
    return response.json()["detail"]


@pytest.mark.parametrize(
    ("choices", "right", "wrong"), [(["abroad"], "abroad", "Abroad"), ([1, 2.5, None], "2.5", "3")]
)
def test_a_choice_that_is_read_as_text_is_checked_as_text(choices, right, wrong):
    schema = form(*choices)["context_schema"]
    check_condition(f'string(trip) == "{right}"', "condition", schema)
    with pytest.raises(UnknownChoice, match=f"never '{wrong}'"):
        check_condition(f'string(trip) == "{wrong}"', "condition", schema)


async def test_a_chain_may_not_name_a_choice_that_the_form_lacks(desk):
    ok(await desk.call("ada", "PUT", "/request-types/trip", form("home", "abroad")))
    preview = {"requester": "eve", "context": {"trip": "abroad"}, "chain": chain("Abroad")}
    for method, path, body in [
        ("PUT", "", chain("Abroad")),
        ("POST", "/versions", chain("Abroad")),
        ("POST", "/preview", preview),
    ]:
        detail = refusal(await desk.call("ada", method, f"/workflows/trip{path}", body))
        assert detail.startswith("steps.1.condition")
        assert "trip is never 'Abroad'" in detail
        assert "did you mean 'abroad'?" in detail


@pytest.mark.parametrize("options", [{}, {"effective_from": "2999-01-01"}])
async def test_a_form_may_not_lose_a_choice_that_a_published_chain_names(desk, options):
    ok(await desk.call("ada", "PUT", "/workflows/trip", chain("abroad", **options)))
    detail = refusal(await desk.call("ada", "PUT", "/request-types/trip", form("home")))
    assert detail.startswith("context_schema: does not fit version 1")
    assert ok(await desk.call("ada", "GET", "/workflows/trip"))["context_schema"] is None


async def test_a_draft_is_checked_again_when_it_is_published(desk):
    ok(await desk.call("ada", "POST", "/workflows/trip/versions", chain("abroad")))
    ok(await desk.call("ada", "PUT", "/request-types/trip", form("home")))
    assert "abroad" in refusal(await desk.call("ada", "POST", "/workflows/trip/versions/1/publish"))


async def test_one_file_renames_a_choice_in_the_form_and_the_chain(desk):
    async def apply(choice, **options):
        given = {"key": "trip", "type": form(choice), "chain": chain(choice, **options)}
        async with desk.org.tx() as tx:
            operator = Caller.operator(tx.tenant)
            return await versions.apply_definition(tx, operator, versions.Definition.parse(given))

    await apply("abroad")
    assert (await apply("overseas")).version == 2
    with pytest.raises(Invalid, match="does not fit version 2"):
        await apply("far", effective_from="2999-01-01")


async def test_a_stored_mismatch_refuses_starts_and_lets_open_requests_finish(desk):
    ok(await desk.call("ada", "PUT", "/workflows/trip", chain("Abroad")))
    trip = {"request_type": "trip", "context": {"trip": "abroad"}}
    under_way = await desk.start(**trip)
    async with desk.org.tx() as tx:
        await tx.execute(
            request_types.update().where(request_types.c.key == "trip"), form("abroad")
        )

    assert "'Abroad'" in refusal(await desk.module.post("/instances", json=desk.body(**trip)))
    await desk.decide("max", under_way, "send-back", "Why?")
    ok(await desk.call("eve", "POST", f"/instances/{under_way['id']}/resubmit", {}))
    assert holders(await desk.decide("max", under_way)) == ["fay"]
    assert (await desk.decide("fay", under_way))["status"] == "APPROVED"
    # A module registers the same schema each time that it starts.
    ok(await desk.module.put("/request-types/trip", json=form("abroad")))


async def test_a_slow_check_is_answered_or_refused_and_starts_one_request(desk):
    await desk.chain(MANAGER | {"condition": "size(hours.filter(h, h > 0)) > 3"}, key="device")
    started = await desk.start(request_type="device", context={"hours": [1] * 16_000})
    assert holders(started) == ["max"]
    assert len(await desk.events("ntf.instance.started")) == 1

    await desk.chain(MANAGER | {"condition": "hours.all(h, hours == hours)"}, key="device")
    body = desk.body(request_type="device", context={"hours": [1] * 16_000})
    assert (await desk.module.post("/instances", json=body)).json()["code"] == "too_costly"
