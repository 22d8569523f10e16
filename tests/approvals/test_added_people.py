"""Added approvers and watchers, through the API, the notices and erasure."""

from tests.support.desk import HR, MANAGER, holders, named, ok
from tests.support.waiting import eventually

CHAIN = (MANAGER | {"can_add": True, "notify": [named("finn")]}, HR)


async def reads(desk, person, request):
    return (await desk.call(person, "GET", f"/instances/{request['id']}")).status_code


async def told(desk, person, words):
    async def probe():
        found = ok(await desk.call(person, "GET", "/notifications"))["items"]
        return any(words in notice["body"] for notice in found)

    await eventually(probe)


async def test_an_added_approver_and_a_steps_watcher_are_told_and_can_read(desk):
    await desk.chain(*CHAIN)
    request = await desk.start()
    (task,) = await desk.inbox("max")
    assert task["can_add"]
    assert [await reads(desk, person, request) for person in ("fay", "finn")] == [404, 404]

    body = {"person": "fay", "when": "BEFORE", "comment": "Is there cover?"}
    path = f"/tasks/{task['id']}"
    assert (await desk.call("eve", "POST", f"{path}/add-approver", body)).status_code == 403
    added = ok(await desk.call("max", "POST", f"{path}/add-approver", body))
    assert [(t["added_by"], t["waiting_for"]) for t in added["tasks"]] == [
        (None, "fay"),
        ("max", None),
    ]
    assert (await desk.call("max", "POST", f"{path}/approve")).json()["code"] == "task_waiting"
    await told(desk, "fay", "Max added this approval")
    await desk.decide("fay", request)
    await told(desk, "max", "The approval asked of Fay is given")

    assert holders(await desk.decide("max", request)) == ["hana", "hugo"]
    assert await reads(desk, "finn", request) == 200
    await told(desk, "finn", "has passed the step")
    await desk.decide("hana", request, "reject", "No cover")
    await told(desk, "finn", "which you watch, was rejected")


async def test_a_watcher_reads_only_that_request_and_only_while_they_watch(desk):
    request, other = await desk.start(), await desk.start()
    path = f"/instances/{request['id']}/watchers"
    assert (await desk.call("eve", "POST", path, {"person": "pia"})).status_code == 403
    assert (await desk.module.post(path, json={"person": "pia"})).status_code == 403
    watched = ok(await desk.call("max", "POST", path, {"person": "pia"}))
    assert watched["watchers"] == [{"person": "pia", "added_by": "max"}]
    assert [await reads(desk, "pia", one) for one in (request, other)] == [200, 404]
    await told(desk, "pia", "Max made you a watcher")

    approval = await desk.call("pia", "POST", f"/tasks/{request['tasks'][0]['id']}/approve")
    assert approval.status_code == 403
    assert (await desk.call("pia", "POST", path, {"person": "fay"})).status_code == 403
    ok(await desk.call("pia", "DELETE", f"{path}/pia"))
    assert await reads(desk, "pia", request) == 404
    assert (await desk.decide("max", request))["status"] == "APPROVED"
