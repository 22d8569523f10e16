"""The life of a request, through the API."""

import asyncio
import csv
import io

import pytest

from tests.support.desk import HR, MANAGER, holders, named, ok


async def test_a_request_goes_from_the_module_to_the_manager_and_back(desk):
    await desk.register()
    async with desk.module_running() as calls:
        leave = await desk.start(context={"days": 7}, title="Goa")
        assert (leave["status"], leave["current_step"], holders(leave)) == ("RUNNING", 1, ["max"])
        assert holders(await desk.decide("max", leave)) == ["hana", "hugo"]
        done = await desk.decide("hugo", leave, comment="Enjoy")
        assert (done["status"], holders(done)) == ("APPROVED", [])
        result = await desk.workflow(leave).result()

    assert result == {"instance_id": leave["id"], "status": "APPROVED"}
    [(handler, callback)] = calls
    assert (handler, callback.actor, callback.comment) == ("on_approved", "hugo", "Enjoy")
    assert (await desk.get(leave))["handler"]["status"] == "DONE"
    assert await desk.inbox("hana") == []


async def test_a_repeated_start_is_the_same_request_and_other_content_is_a_conflict(desk):
    body = desk.body()
    first = await desk.module.post("/instances", json=body)
    await desk.call(
        "eve", "POST", f"/instances/{first.json()['id']}/edit", {"context": {"days": 3}}
    )
    await desk.decide("max", first.json())
    await desk.workflow(body).result()

    again = await desk.module.post("/instances", json=body)
    other = await desk.module.post("/instances", json=body | {"context": {"days": 3}})
    assert (first.status_code, again.status_code, other.status_code) == (201, 200, 409)
    assert (again.json()["id"], again.json()["status"]) == (first.json()["id"], "APPROVED")


@pytest.mark.parametrize(
    ("fields", "named_in_the_problem"),
    [
        ({"request_type": "claim", "context": {"amout": 6000}}, "context.amount"),
        ({"request_type": "claim", "context": {"amount": "6000"}}, "context.amount"),
        ({"request_type": "leve"}, "did you mean 'leave'"),
        ({"requester": "nobody"}, "requester"),
        ({"request_type": "shift_swap", "context": {"counterpart": "x"}}, "context.counterpart"),
        ({"context": {"days": 1, "note": "x" * 33_000}}, "32 KB"),
        ({"context": {"days": 1, "note": "a\0b"}}, "NUL"),
        ({"title": "x" * 201}, "title"),
    ],
)
async def test_a_refused_start_names_its_cause_and_leaves_the_subject_free(
    desk, fields, named_in_the_problem
):
    body = desk.body()
    refused = await desk.module.post("/instances", json=body | fields)
    assert refused.status_code == 422
    assert named_in_the_problem in refused.json()["detail"]
    assert (await desk.module.post("/instances", json=body)).status_code == 201


async def test_approving_after_a_colleagues_rejection_is_a_conflict_that_names_them(desk):
    await desk.register()
    await desk.chain(named("fay", "finn", mode="ALL"))
    async with desk.module_running() as calls:
        leave = await desk.start()
        [finns] = await desk.inbox("finn")
        await desk.decide("fay", leave, "reject", "No budget")
        late = await desk.call("finn", "POST", f"/tasks/{finns['id']}/approve")
        await desk.until(leave, lambda found: found["handler"]["status"] == "DONE")

    assert (late.status_code, late.json()["closed_by"]) == (409, "fay")
    assert "rejected by Fay" in late.json()["detail"]
    assert [name for name, _ in calls] == ["on_rejected"]
    assert ok(await desk.call("finn", "GET", f"/tasks/{finns['id']}"))["status"] == "CANCELLED"


async def test_of_two_approvers_acting_in_the_same_instant_exactly_one_decides(desk):
    await desk.chain(HR)
    for _ in range(5):
        leave = await desk.start()
        own = {task["assignee"]: task["id"] for task in leave["tasks"]}
        answers = await asyncio.gather(
            desk.call("hana", "POST", f"/tasks/{own['hana']}/approve"),
            desk.call("hugo", "POST", f"/tasks/{own['hugo']}/reject", {"comment": "No"}),
        )
        assert sorted(answer.status_code for answer in answers) == [200, 409]
        winner = "APPROVED" if answers[0].is_success else "REJECTED"
        assert (await desk.get(leave))["status"] == winner


async def test_a_decision_repeated_with_its_key_succeeds_and_changes_nothing(desk):
    leave = await desk.start()
    path, key = f"/tasks/{leave['tasks'][0]['id']}/approve", {"Idempotency-Key": "k1"}
    first = ok(await desk.call("max", "POST", path, headers=key))
    again = ok(await desk.call("max", "POST", path, headers=key))
    assert again["timeline"] == first["timeline"]
    assert (await desk.call("max", "POST", path)).status_code == 409


async def test_a_request_keeps_its_version_through_a_send_back(desk):
    await desk.chain(named("fay"))
    old = await desk.start()
    await desk.chain(named("finn"))
    await desk.decide("fay", old, "send-back", "Which days?")
    body = {"context": {"days": 4}}
    again = ok(await desk.call("eve", "POST", f"/instances/{old['id']}/resubmit", body))
    assert (again["revision"], again["context"], holders(again)) == (2, {"days": 4}, ["fay"])
    assert holders(await desk.start()) == ["finn"]


async def test_an_approved_request_is_cancelled_by_a_new_run_that_calls_the_module(desk):
    await desk.register()
    async with desk.module_running() as calls:
        leave = await desk.start(cancellable_until="2999-01-01T00:00:00Z")
        await desk.decide("max", leave)
        await desk.workflow(leave).result()
        cancelled = ok(await desk.call("eve", "POST", f"/instances/{leave['id']}/cancel"))
        await desk.workflow(leave).result()
    assert cancelled["status"] == "CANCELLED"
    assert [name for name, _ in calls] == ["on_approved", "on_cancelled"]


async def test_bulk_gives_each_item_its_own_result(desk):
    mine, closed, others = await desk.start(), await desk.start(), await desk.start("pia")
    await desk.decide("max", closed)
    ids = [leave["tasks"][0]["id"] for leave in (mine, closed, others)]
    answer = ok(
        await desk.call("max", "POST", "/tasks/bulk", {"action": "APPROVE", "task_ids": ids})
    )
    assert [(item["task_id"], item["status"], item["code"]) for item in answer["results"]] == [
        (ids[0], 200, None),
        (ids[1], 409, "task_closed"),
        (ids[2], 404, "not_found"),
    ]


async def test_the_inbox_filters_and_pages(desk):
    await desk.chain(named("cleo"))
    await desk.chain(named("cleo"), key="device")
    for requester, request_type in (("eve", "leave"), ("pia", "device"), ("fay", "leave")):
        await desk.start(requester, request_type)

    async def requesters(**params):
        return [task["requester"] for task in await desk.inbox("cleo", **params)]

    assert await requesters(request_type="leave") == ["eve", "fay"]
    assert await requesters(team="eng") == await requesters(team="dana") == ["eve", "pia"]
    assert await requesters(older_than_hours=1) == []
    page = ok(await desk.call("cleo", "GET", "/tasks", params={"limit": 2}))
    assert await requesters(cursor=page["next_cursor"]) == ["fay"]


async def test_a_request_is_read_by_its_people_their_managers_and_hr_only(desk):
    await desk.chain(named("fay"))
    leave = await desk.start()
    readers = set()
    for person in ("eve", "max", "dana", "pia", "fay", "finn", "hana", "ada", "omar"):
        one = await desk.call(person, "GET", f"/instances/{leave['id']}")
        listed = ok(await desk.call(person, "GET", "/instances"))["items"]
        assert (one.status_code, len(listed)) in ((200, 1), (404, 0))
        readers |= {person} if listed else set()
    assert readers == {"eve", "max", "dana", "fay", "hana", "ada", "omar"}


async def test_only_the_owning_service_starts_and_edits_its_type(desk):
    own = ok(await desk.call("eve", "POST", "/instances", desk.body()))
    await desk.register()
    rival = await desk.org.service("rival")
    edit = {"context": {"days": 1}}
    refusals = [
        await desk.call("eve", "POST", "/instances", desk.body()),
        await desk.call("eve", "POST", f"/instances/{own['id']}/edit", edit),
        await desk.call("ada", "PUT", "/request-types/leave", {"label": "Holiday"}),
        await rival.post("/instances", json=desk.body()),
        await rival.put("/request-types/leave", json={}),
    ]
    assert {(r.status_code, r.json()["code"]) for r in refusals} == {(403, "owned_by_service")}
    assert ok(await desk.call("eve", "POST", f"/instances/{own['id']}/withdraw"))["closed_at"]


async def test_a_service_never_decides_and_a_person_files_only_for_those_below(desk):
    leave = await desk.start()
    assert (await desk.module.post(f"/tasks/{leave['tasks'][0]['id']}/approve")).status_code == 403
    assert (await desk.call("pia", "POST", "/instances", desk.body())).status_code == 403
    assert ok(await desk.call("max", "POST", "/instances", desk.body()))["status"] == "APPROVED"


async def test_the_export_keeps_a_formula_as_text(desk):
    await desk.chain(MANAGER)
    await desk.start(title="=HYPERLINK(1)")
    export = await desk.call("ada", "GET", "/instances", params={"format": "csv"})
    [row] = csv.DictReader(io.StringIO(export.text))
    assert (row["title"], row["status"]) == ("'=HYPERLINK(1)", "RUNNING")


@pytest.mark.parametrize(
    ("first", "again", "status"), [(1e23, 1e23, 200), (3.0, 3, 200), (True, 1, 409)]
)
async def test_a_repeated_start_is_compared_as_json(desk, first, again, status):
    body = desk.body(context={"days": 1, "x": first})
    ok(await desk.module.post("/instances", json=body))
    body["context"]["x"] = again
    assert (await desk.module.post("/instances", json=body)).status_code == status


@pytest.mark.parametrize("request_type", ["leave", "unknown"])
async def test_a_refusal_is_not_announced_to_someone_the_initiator_cannot_file_for(
    desk, request_type
):
    await desk.module.post("/instances", json=desk.body("max", request_type, initiator="eve"))
    [refused] = await desk.events("ntf.instance.refused")
    assert (refused["requester"], refused["initiator"]) == (None, "eve")


@pytest.mark.parametrize("queue", ["ntf", "/_sys/leave", "temporal-sys-per-ns-tq"])
async def test_a_queue_that_no_handler_can_be_called_on_is_refused(desk, queue):
    refused = await desk.module.put("/request-types/leave", json={"handler_task_queue": queue})
    assert (refused.status_code, refused.json()["errors"][0]["field"]) == (
        422,
        "handler_task_queue",
    )


async def test_a_refusal_that_a_person_read_is_announced_to_nobody(desk):
    refused = await desk.call("eve", "POST", "/instances", desk.body(context={"days": "two"}))
    assert refused.status_code == 422
    assert await desk.events("ntf.instance.refused") == []


@pytest.mark.parametrize("first", ["Tow days", None])
async def test_an_edit_changes_the_title_and_the_start_can_still_be_repeated(desk, first):
    body = desk.body(title=first)
    path = f"/instances/{ok(await desk.module.post('/instances', json=body))['id']}"

    async def edit(**said):
        return ok(await desk.module.post(f"{path}/edit", json={"context": {"days": 2}} | said))

    assert (await edit(title="Two days"))["title"] == "Two days"
    assert (await edit())["title"] == (await desk.inbox("max"))[0]["title"] == "Two days"
    assert (await desk.module.post("/instances", json=body)).status_code == 200
    last = await edit(title="")
    formerly = [entry["former_title"] for entry in last["timeline"] if entry["kind"] == "REVISED"]
    assert (last["title"], formerly) == (None, [first or "", None, "Two days"])


async def test_nobody_is_their_own_counterpart(desk):
    own = {"context": {"counterpart": "eve"}}
    swap = await desk.start("eve", "shift_swap", context={"counterpart": "pia"})
    for path, body in {
        "/instances": desk.body("eve", "shift_swap") | own,
        "/workflows/shift_swap/preview": {"requester": "eve"} | own,
        f"/instances/{swap['id']}/edit": own,
    }.items():
        refused = await desk.call("eve", "POST", path, body)
        assert refused.json()["code"] == "counterpart_is_requester", path
