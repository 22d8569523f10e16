import re

import pytest
from playwright.async_api import expect

from ntf.directory.tables import people
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, named, ok

TRIP = {
    "type": "object",
    "additionalProperties": False,
    "required": ["nights", "class"],
    "$defs": {"place": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {
        "nights": {"type": "integer", "minimum": 1},
        "class": {"oneOf": [{"const": 1, "title": "First"}, {"const": 2, "title": "Second"}]},
        "budget": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "leavesAt": {"type": "string", "format": "date-time"},
        "back_on": {"type": "string", "format": "date"},
        "billable": {"type": "boolean"},
        "needs": {"type": "array", "items": {"enum": ["hotel", "car"]}},
        "guests": {"type": "array", "items": {"type": "string"}},
        "to": {"$ref": "#/$defs/place"},
        "legs": {"type": "array", "items": {"type": "object"}},
        "project": {"type": "string"},
    },
}
TYPED = {
    "_subject": "trip-1",
    "context.nights": "3",
    "context.class": "2",
    "context.budget": "1e3",
    "context.leavesAt": "2027-03-01T09:30",
    "context.back_on": "2027-03-04",
    "context.billable": "false",
    "context.needs[]": ["", "car"],
    "context.guests": "Ann\r\n\r\n Bo ",
    "context.to.city": "007",
    "context.legs": '[{"from": "PNQ"}]',
    "context.project": "apollo",
}


@pytest.fixture
async def trips(org, desk):
    ok(await desk.call("ada", "PUT", "/request-types/trip", {"context_schema": TRIP}))
    await desk.chain(MANAGER, key="trip")
    async with org.tx() as tx:
        await tx.execute(
            people.update().where(people.c.id == "eve").values(timezone="Asia/Kolkata")
        )


async def instances(desk):
    return ok(await desk.module.get("/instances"))["items"]


async def test_a_requester_sees_the_route_submits_resubmits_and_withdraws(browse, desk):
    page = await browse("eve")
    await page.goto("/console/requests/new")
    await check(page, "request-types")
    await page.get_by_role("link", name="Leave").click()
    await page.wait_for_load_state()
    route = page.locator("[data-route]")
    await page.get_by_label("Days").fill("2")
    await expect(route).to_contain_text("Not needed")
    await page.get_by_label("Days").fill("7")
    await expect(route).to_contain_text("Hana, Hugo")
    await check(page, "request-new")
    await page.get_by_role("button", name="Submit the request").click()

    await expect(page.locator(".now")).to_contain_text(re.compile(r"With Max.*Since", re.DOTALL))
    await expect(page.locator(".ahead")).to_contain_text("Hana, Hugo")
    (leave,) = await instances(desk)
    await desk.decide("max", leave, "send-back", "Could it be shorter?")
    await page.reload()
    await check(page, "request")
    await page.get_by_role("link", name="Edit and resubmit").click()
    await expect(page.get_by_text("Could it be shorter?")).to_be_visible()
    await page.get_by_label("Days").fill("4")
    await page.get_by_role("button", name="Submit again").click()

    await expect(page.locator("ins")).to_have_text("4")
    await page.wait_for_load_state()
    await page.get_by_role("button", name="Withdraw", exact=True).click()
    await page.get_by_role("button", name="Withdraw the request").click()
    await expect(page.get_by_text("Eve withdrew it")).to_be_visible()
    await page.goto("/console/requests")
    await expect(page.locator(".request")).to_contain_text("Cancelled")
    await check(page, "requests")


async def test_every_kind_of_field_is_stored_as_its_schema_says_and_shown_as_people_write(
    surf, desk, trips
):
    eve = await surf("eve")
    for _ in range(2):
        page = await eve.submit("/console/requests/new/trip", TYPED)

    (trip,) = await instances(desk)
    assert trip["context"] == {
        "nights": 3,
        "class": 2,
        "budget": 1000,
        "leavesAt": "2027-03-01T09:30:00+05:30",
        "back_on": "2027-03-04",
        "billable": False,
        "needs": ["car"],
        "guests": ["Ann", "Bo"],
        "to": {"city": "007"},
        "legs": [{"from": "PNQ"}],
        "project": "apollo",
    }
    assert (
        "Class Second Budget 1,000 Leaves at Mar 1, 2027, 9:30 AM Back on Mar 4, 2027 Billable No "
        "Needs Car Guests Ann, Bo To: City 007 Legs From PNQ"
    ) in text_of(page)
    assert "4:00 AM" in text_of(await (await surf("max")).get(page.url))


async def test_a_wrong_value_is_named_beside_its_field_and_all_typing_is_kept(surf, desk, trips):
    eve = await surf("eve")
    for name, wrong in [
        ("context.nights", "0"),
        ("context.nights", ""),
        ("context.budget", "nan"),
        ("context.budget", "9" * 5000),
        ("context.class", "3"),
        ("context.back_on", "2027-02-30"),
        ("context.leavesAt", "soon"),
        ("context.legs", "[" * 5000),
        ("requester", "nobody"),
    ]:
        page = await eve.submit("/console/requests/new/trip", TYPED | {name: wrong})
        assert page.status_code == 422, name
        assert re.findall(r'name="([^"]+)" aria-invalid', page.text) == [name]
        assert 'value="007"' in page.text
    assert await instances(desk) == []


async def test_editing_in_a_browser_changes_only_what_was_touched(browse, desk, trips):
    schema = TRIP | {"additionalProperties": True}
    ok(await desk.call("ada", "PUT", "/request-types/trip", {"context_schema": schema}))
    context = {
        "nights": 3,
        "class": 1,
        "budget": None,
        "leavesAt": "2027-03-01T04:00:59Z",
        "needs": ["car", "hotel"],
        "to": {"city": " Goa "},
        "project": "closed-long-ago",
        "extra": {"codes": [1, 2], "big": 2**60 + 1, "text": "two\r\nlines", "none": {}},
    }
    trip = await desk.start(request_type="trip", context=context)
    page = await browse("eve")
    await page.goto(f"/console/requests/{trip['id']}/edit")
    await check(page, "request-edit")
    await page.get_by_label("Nights").fill("4")
    await page.get_by_role("button", name="Submit again").click()
    await expect(page.get_by_role("status")).to_be_visible()
    assert (await desk.get(trip))["context"] == context | {"nights": 4}


async def test_a_type_that_a_module_owns_is_raised_and_edited_there(surf, desk):
    await desk.register(url="https://leave.example/requests/{subject}")
    leave, eve = await desk.start(subject="a/b c"), await surf("eve")

    page = await eve.get(f"/console/requests/{leave['id']}")
    assert 'href="https://leave.example/requests/a%2Fb%20c"' in page.text
    assert "/edit" not in page.text
    assert "Raised in hr-suite" in text_of(await eve.get("/console/requests/new"))
    for path in ("new/leave", f"{leave['id']}/edit"):
        answer = await eve.submit(f"/console/requests/{path}", {"_subject": "x", "context.days": 1})
        assert answer.status_code == 403


async def test_an_approved_request_offers_cancelling_only_while_it_can_be(surf, desk):
    fixed, open_ = await desk.start(), await desk.start(cancellable_until="2999-01-01T00:00:00Z")
    eve = await surf("eve")
    for leave, offered, status in [(fixed, False, 409), (open_, True, 200)]:
        await desk.decide("max", leave)
        path = f"/console/requests/{leave['id']}"
        assert ('data-opens="cancel"' in (await eve.get(path)).text) == offered
        assert (await eve.submit(f"{path}/cancel")).status_code == status
    assert (await desk.get(open_))["status"] == "CANCELLED"


async def test_a_manager_files_for_a_report_and_is_shown_that_their_step_is_automatic(surf, desk):
    asked = {"_subject": "sick", "context.days": "1", "requester": "eve"}
    max_, path = await surf("max"), "/console/requests/new/leave"
    assert "Automatic for Max" in text_of(await max_.submit(path, asked | {"_preview": ""}))
    assert await instances(desk) == []
    assert "Approved automatically" in text_of(await max_.submit(path, asked))
    assert (await (await surf("pia")).submit(path, asked | {"_subject": "x"})).status_code == 403


async def test_a_request_with_no_approver_at_work_still_says_since_when(surf, desk):
    eve, sent_back = await surf("eve"), await desk.start()
    await desk.decide("max", sent_back, "send-back", "Why?")
    await desk.chain(named("eve", use_fallback=False))
    for leave, words in [(sent_back, "With Eve"), (await desk.start(), "name an approver")]:
        assert f"{words} Since" in text_of(await eve.get(f"/console/requests/{leave['id']}"))


async def test_lists_name_a_project_as_its_page_does(surf, desk):
    project = {"name": "Flow meter", "manager_id": "max"}
    ok(await desk.call("ada", "PUT", "/projects/p17", project))
    await desk.start(request_type="timesheet", context={"project": "p17"})
    for person, path in [("eve", "/console/requests"), ("max", "/console/tasks")]:
        assert "Project: Flow meter" in text_of(await (await surf(person)).get(path))
