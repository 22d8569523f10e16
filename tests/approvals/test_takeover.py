"""A service takes over a type whose requests people have been raising themselves."""

from ntf.approvals.tables import instances
from tests.support.desk import ok
from tests.support.waiting import eventually


async def raised(desk, person="eve", **fields):
    return ok(await desk.call(person, "POST", "/instances", desk.body(person, **fields)))


async def handler_is(desk, instance, status):
    return await desk.until(instance, lambda found: found["handler"]["status"] == status)


async def settle(desk, instance, how, by="ada"):
    path = f"/instances/{instance['id']}/{how}-handler"
    return await desk.call(by, "POST", path, {"comment": "Checked with payroll"})


async def needing_attention(desk):
    found = await desk.call("ada", "GET", "/instances", params={"needs_attention": True})
    return [instance["id"] for instance in ok(found)["items"]]


async def test_a_module_hears_of_what_a_person_raised_only_once_an_admin_releases_it(desk):
    eves, its_own = await raised(desk, cancellable_until="2999-01-01T00:00:00Z"), await desk.start()
    await desk.register()

    async def alerted(wanted):
        notices = ok(await desk.call("ada", "GET", "/notifications"))["items"]
        return any(notice["type"] == "ntf.handler_held" for notice in notices) == wanted

    async with desk.module_running() as calls:
        approved = await desk.decide("max", eves)
        assert (approved["status"], approved["handler"]["status"]) == ("APPROVED", "HELD")
        ok(await desk.call("eve", "POST", f"/instances/{eves['id']}/cancel"))
        await handler_is(desk, await desk.decide("max", its_own), "DONE")
        assert [call.subject for _, call in calls] == [its_own["subject"]]
        assert await needing_attention(desk) == [eves["id"]]
        assert (await settle(desk, eves, "retry")).json()["code"] == "handler_held"
        assert (await settle(desk, eves, "release", by="max")).status_code == 403

        await eventually(lambda: alerted(True))
        ok(await settle(desk, eves, "release"))
        done = await handler_is(desk, eves, "DONE")

    assert [name for name, _ in calls[1:]] == ["on_approved", "on_cancelled"]
    assert await needing_attention(desk) == []
    story = [(e["kind"], e["actor"]) for e in done["timeline"] if e["kind"].startswith("HANDLER")]
    assert story[:2] == [("HANDLER_HELD", None), ("HANDLER_RELEASED", "ada")]
    [entry] = ok(await desk.call("ada", "GET", "/audit", params={"action": "handler"}))["items"]
    assert (entry["action"], entry["actor"]) == ("handler.released", "ada")
    await eventually(lambda: alerted(False))


async def test_an_open_request_is_shown_at_the_takeover_and_can_be_released_ahead(desk):
    eves = await raised(desk)
    await desk.register()
    await handler_is(desk, eves, "HELD")
    assert await needing_attention(desk) == [eves["id"]]

    ok(await settle(desk, eves, "release"))
    async with desk.module_running() as calls:
        await handler_is(desk, await desk.decide("max", eves), "DONE")

    assert len(calls) == 1
    assert (await settle(desk, eves, "dismiss")).json()["code"] == "not_held"


async def test_a_dismissed_request_needs_no_attention_and_can_still_be_released(desk):
    eves = await raised(desk)
    await desk.register()
    ok(await settle(desk, eves, "dismiss"))

    assert (await desk.decide("max", eves))["handler"]["status"] == "DISMISSED"
    assert await needing_attention(desk) == []
    assert await desk.events("ntf.handler.held") == []

    async with desk.module_running() as calls:
        ok(await settle(desk, eves, "release"))
        await handler_is(desk, eves, "DONE")
    assert [(name, call.context) for name, call in calls] == [("on_approved", {"days": 2})]


async def test_what_the_first_release_stored_is_held_if_it_is_older_than_the_takeover(desk):
    older = await raised(desk)
    await desk.register(handler_task_queue=None)
    newer = await desk.start()
    async with desk.org.tx() as tx:
        await tx.execute(instances.update(), {"by_person": None})
    await desk.register()

    assert (await desk.decide("max", older))["handler"]["status"] == "HELD"
    assert (await desk.decide("max", newer))["handler"]["status"] == "WAITING"


async def test_an_admins_own_handlers_are_called_until_a_service_takes_over(desk):
    ok(await desk.call("ada", "PUT", "/request-types/leave", {"handler_task_queue": "script"}))
    owed = await desk.decide("max", await raised(desk))
    assert owed["handler"]["status"] == "WAITING"

    await desk.register()

    await handler_is(desk, owed, "HELD")


async def test_erasure_waits_for_a_held_decision_and_leaves_nothing_to_release(desk):
    eves = await raised(desk)
    await desk.register()
    await desk.decide("max", eves)
    ok(await desk.call("ada", "PUT", "/people/eve", {"status": "INACTIVE"}))
    refused = await desk.call("ada", "POST", "/people/eve/erase")
    assert refused.json()["code"] == "unfinished_requests"

    ok(await settle(desk, eves, "dismiss"))
    ok(await desk.call("ada", "POST", "/people/eve/erase"))

    assert ok(await settle(desk, eves, "release"))["handler"]["name"] is None
