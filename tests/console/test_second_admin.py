"""Ada and Hugo are the HR admins. A real worker applies what they agree on."""

import pytest
from playwright.async_api import expect

from tests.as_code.conftest import Repository
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, named, ok
from tests.support.policies import BUDGET
from tests.support.waiting import eventually

LEAVE = "/console/admin/chains/leave"
SETTING = "A second admin approves each change to a chain"


@pytest.fixture
async def two_admins(desk):
    ok(await desk.call("omar", "PUT", "/people/hugo", {"roles": [{"role": "hr_admin"}]}))
    await desk.start("eve")
    return desk


async def finished(desk):
    async def probe():
        return not ok(await desk.call("ada", "GET", "/proposals?open=true"))["items"]

    await eventually(probe)


async def test_the_second_admin_sees_the_difference_and_the_replay_and_approves(browse, two_admins):
    desk, steps = two_admins, [MANAGER, named("fay", name="Payroll")]
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": steps}))
    ada = await browse("ada")
    await ada.goto("/console/admin/settings")
    await ada.get_by_label(SETTING).check()
    await ada.get_by_role("button", name="Save").click()
    await expect(ada.get_by_text("Saved.")).to_be_visible()
    await ada.goto(f"{LEAVE}/versions/2")
    await ada.get_by_role("button", name="Ask a second admin to publish").click()
    await expect(ada.get_by_text("Proposed. Nothing changes")).to_be_visible()
    ok(await desk.call("ada", "DELETE", "/workflows/leave/versions/2"))

    hugo = await browse("hugo")
    await hugo.goto("/console/tasks")
    await hugo.get_by_role("link", name="Publish a chain for Leave").click()
    await expect(hugo.get_by_role("heading", name="2. Payroll Added")).to_be_visible()
    await expect(hugo.get_by_text("Go another way (1)")).to_be_visible()
    await expect(hugo.get_by_role("button", name="Send back")).to_have_count(0)
    await expect(hugo.get_by_text("Payroll · Fay")).to_be_visible()
    await check(hugo, "proposal-task")
    await hugo.get_by_role("button", name="Approve").click()
    await finished(desk)

    await ada.reload()
    await expect(ada.get_by_text("The change has been made.")).to_be_visible()
    await check(ada, "proposal-applied")
    in_force = ok(await desk.module.get("/workflows/leave"))["chain"]["steps"]
    assert [step["name"] for step in in_force] == [None, "Payroll"]


async def test_every_button_that_changes_a_chain_proposes_instead(surf, two_admins):
    desk, ada, hugo = two_admins, await surf("ada"), await surf("hugo")
    [request] = ok(await desk.module.get("/instances"))["items"]
    await desk.chain(named("fay"))
    await desk.chain(MANAGER, effective_from="2999-01-01")
    ok(await desk.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))
    before = ok(await desk.module.get("/workflows/leave"))

    for action, said in (("retire", "Retire Leave"), ("versions/3/cancel", "Cancel the scheduled")):
        assert said in text_of(await ada.submit(f"{LEAVE}/{action}"))
    moved = await ada.submit(f"{LEAVE}/versions/2/move", {"ids": request["id"], "comment": "New"})
    assert "waiting for a second admin" in text_of(moved)
    off = await ada.submit("/console/admin/settings", {"publishing.second_admin": "false"})
    assert "Stop asking a second admin" in text_of(off)

    assert ok(await desk.module.get("/workflows/leave")) == before
    assert text_of(await hugo.get(LEAVE)).count("waiting for a second admin") == 3
    move = next(task for task in await desk.inbox("hugo") if task["title"].startswith("Move"))
    dry_run = await hugo.submit(f"/console/admin/proposals/{move['instance_id']}/replay")
    assert "Can move 1" in text_of(dry_run)
    await desk.decide("hugo", {"id": move["instance_id"]})
    await desk.until(request, lambda found: found["version"] == 2)
    # The proposer's manager can read the request, but not the chain in it.
    page = await (await surf("cleo")).get(f"/console/requests/{move['instance_id']}")
    assert "Move open requests of Leave" in text_of(page)
    assert "Requests to move" not in text_of(page)


async def test_the_page_of_a_services_proposal_says_when_it_can_no_longer_be_applied(
    surf, two_admins
):
    desk, hugo = two_admins, await surf("hugo")
    ok(await desk.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))
    key = await desk.org.service("ci", ["hr_admin"])
    first, second = [
        {"id": ok(await key.put("/workflows/trip", json={"steps": [named(who)]}))["instance_id"]}
        for who in ("fay", "finn")
    ]
    page = f"/console/requests/{second['id']}"
    assert "Compared with: The default chain" in text_of(await hugo.get(page))

    await desk.decide("hugo", first)
    await eventually(lambda: says(hugo, page, "have changed since this was proposed"))
    await desk.decide("hugo", second)
    await finished(desk)

    assert await says(hugo, page, "It was approved, but the change could not be made.")
    log = text_of(await hugo.get("/console/admin/audit"))
    assert "An approved change could not be made: Publish a chain for Trip" in log


async def test_each_chain_that_a_folder_has_for_one_type_is_shown_and_replayed(
    surf, two_admins, tmp_path
):
    desk, hugo = two_admins, await surf("hugo")
    await desk.chain(named("max"), effective_from="2998-01-01")
    ok(await desk.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))
    later = {"effective_from": "2999-01-01", "steps": [named("finn", name="Later")]}
    scheduled = [{"effective_from": "2998-01-01", "remove": True}, later]
    file = {"key": "leave", "chain": {"steps": [named("fay", name="Now")]}, "scheduled": scheduled}
    await Repository(desk.org, tmp_path).apply({"request-types/leave": file})
    [task] = await desk.inbox("hugo")
    replay = f"/console/admin/proposals/{task['instance_id']}/replay"

    page = await hugo.get(f"/console/tasks/{task['id']}")
    replayed = text_of(await hugo.submit(replay))

    assert [part in text_of(page) for part in ("1. Now", "1. Later")] == [True, True]
    assert replay in page.text
    assert [name in replayed for name in ("Fay", "Finn", "Leave · 2999-01-01")] == [True] * 3
    assert task["title"].count("Publish a chain") == 1
    await desk.decide("hugo", {"id": task["instance_id"]})
    await finished(desk)
    done = text_of(await hugo.get(f"/console/requests/{task['instance_id']}"))
    assert "Leave · Version 3 Leave · Version 4" in done


async def test_other_lines_are_proposed_from_the_rules_page(surf, two_admins):
    desk, ada = two_admins, await surf("ada")
    line = {"centre": {"type": "string"}, "fare": {"type": "number"}, "km": {"type": "number"}}
    table = {"type": "array", "items": {"type": "object", "properties": line, "required": [*line]}}
    form = {"type": "object", "properties": {"legs": table}, "required": ["legs"]}
    type = {"context_schema": form, "lines": {"field": "legs", "amount": "fare"}}
    ok(await desk.call("ada", "PUT", "/request-types/trip", type))
    await desk.chain(BUDGET, key="trip")
    ok(await desk.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))

    rules = {"scope": "anyone", "cancel": "never", "lines": '["legs", "km"]'}
    said = text_of(await ada.submit("/console/admin/chains/trip/rules", rules))

    assert [part in said for part in ("Proposed.", '"fare"', '"km"')] == [True] * 3
    assert ok(await desk.module.get("/request-types/trip"))["lines"]["amount"] == "fare"


async def says(surfer, page, words):
    return words in text_of(await surfer.get(page))
