import re

import pytest
from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import MANAGER, ok

TRAP = '<img src=x onerror="throw 1"> & {{ 7*7 }}'


async def statuses(desk, *instances):
    return [(await desk.get(instance))["status"] for instance in instances]


def task_page(instance):
    return f"/console/tasks/{instance['tasks'][-1]['id']}"


async def test_an_approver_filters_reads_what_changed_and_decides_by_keyboard(browse, desk):
    await desk.start(request_type="overtime", title=TRAP, context={"note": TRAP})
    claim = await desk.start(request_type="claim", context={"amount": 1200.505, "city": "Goa"})
    edit = {"context": {"amount": 900, "city": "Goa"}, "comment": "Less the taxi"}
    ok(await desk.call("eve", "POST", f"/instances/{claim['id']}/edit", edit))

    page = await browse("max")
    await page.goto("/")
    await expect(page.get_by_role("link", name=TRAP)).to_be_visible()
    await check(page, "inbox")
    async with page.expect_navigation():
        await page.get_by_label("Type").select_option("claim")
    await expect(page.locator(".task")).to_have_count(1)
    await page.get_by_role("heading", name="Inbox").click()
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")

    await expect(page.locator("del")).to_have_text("1,200.505")
    await expect(page.locator("ins")).to_have_text("900.00")
    await check(page, "task")
    await page.keyboard.press("r")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Comment")).to_be_focused()
    await page.keyboard.type("Was it a sales trip?")
    await page.get_by_role("button", name="Send back").click()

    await expect(page.get_by_role("status")).to_have_text("You sent “Expense claim” back.")
    assert (await desk.get(claim))["timeline"][-1]["comment"] == "Was it a sales trip?"


async def test_bulk_approval_reports_each_task_and_names_who_got_there_first(browse, desk):
    first, second, third = [await desk.start(title=title) for title in ("One", "Two", "Three")]
    page = await browse("max")
    await page.goto("/console/tasks")
    ok(await desk.call("eve", "POST", f"/instances/{second['id']}/withdraw", {}))

    for key in "jxjxa":
        await page.keyboard.press(key)
    await check(page, "bulk")
    await page.keyboard.press("Enter")

    await expect(page.get_by_role("heading", level=1)).to_have_text("1 of 2 done")
    await expect(page.locator(".item").first).to_contain_text("cancelled by Eve")
    await check(page, "bulk-results")
    assert await statuses(desk, first, second, third) == ["APPROVED", "CANCELLED", "RUNNING"]


async def test_on_a_phone_a_long_swipe_asks_to_decide_and_a_short_one_does_nothing(browse, desk):
    first, second = await desk.start(title="One"), await desk.start(title="Two")
    page = await browse("max", phone=True)
    await page.goto("/console/tasks")
    screen = await page.context.new_cdp_session(page)

    async def swipe(distance):
        await page.wait_for_load_state()
        y = (await page.locator(".task").first.bounding_box())["y"] + 20
        for kind, share in ("Start", 0), ("Move", 0.5), ("Move", 1), ("End", None):
            points = [] if share is None else [{"x": 190 + distance * share, "y": y}]
            touch = {"type": f"touch{kind}", "touchPoints": points}
            await screen.send("Input.dispatchTouchEvent", touch)

    await swipe(60)
    await expect(page.get_by_role("dialog")).to_be_hidden()
    await swipe(150)
    await page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    await expect(page.get_by_role("status")).to_have_text("You approved “One”.")
    await swipe(-150)
    await page.get_by_label("Comment").fill("Too soon")
    await page.get_by_role("dialog").get_by_role("button", name="Reject").click()

    await expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
    await page.get_by_role("button", name="More").click()
    await check(page, "inbox-empty")
    assert await statuses(desk, first, second) == ["APPROVED", "REJECTED"]


async def test_a_delegation_made_with_the_picker_fills_the_delegates_inbox(browse, surf, desk):
    await desk.start()
    page = await browse("max")
    await page.goto("/console/delegations")
    await page.get_by_role("button", name="Delegate").click()
    await page.get_by_role("combobox", name="Who decides").press_sequentially("PI")
    await page.get_by_role("option", name="Pia").click()
    today = await page.get_by_label("First day").input_value()
    await page.get_by_label("Last day").fill("2020-01-01")
    await page.get_by_role("button", name="Save").click()

    await expect(page.get_by_label("Last day")).to_have_accessible_description(re.compile("before"))
    await expect(page.get_by_role("combobox", name="Who decides")).to_have_value("Pia")
    await check(page, "delegation-form")
    await page.get_by_label("Last day").fill(today)
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Pia decides for Max")).to_be_visible()
    await check(page, "delegations")
    pia = await surf("pia")
    assert "for Max" in text_of(await pia.get("/console/tasks"))

    page.on("dialog", lambda question: question.accept())
    await page.get_by_role("button", name="End").click()
    await expect(page.get_by_text("No delegations")).to_be_visible()
    assert "Nothing is waiting" in text_of(await pia.get("/console/tasks"))


async def test_deciding_too_late_says_who_decided_and_keeps_the_comment(surf, desk):
    leave = await desk.start(request_type="profile_change")
    (hugos,) = await desk.inbox("hugo")
    await desk.decide("hana", leave)

    late = {"decision": "reject", "comment": "A long explanation"}
    answer = await (await surf("hugo")).submit(f"/console/tasks/{hugos['id']}", late)

    assert answer.status_code == 409
    assert re.search("approved by Hana on .* not saved. .* A long explanation", text_of(answer))


async def test_a_page_opened_before_an_edit_cannot_approve_the_new_revision(surf, desk):
    leave = await desk.start()
    edit = {"context": {"days": 5}}
    edited = ok(await desk.call("eve", "POST", f"/instances/{leave['id']}/edit", edit))

    answer = await (await surf("max")).submit(task_page(leave), {"decision": "approve"})

    assert "replaced by a new revision" in text_of(answer)
    assert f'href="{task_page(edited)}?' in answer.text
    assert await statuses(desk, leave) == ["RUNNING"]


async def test_a_form_posted_twice_decides_once_and_confirms_both_times(surf, desk):
    await desk.chain(MANAGER, MANAGER)
    leave, client = await desk.start(), await surf("max")
    for _ in range(2):
        answer = await client.submit(task_page(leave), {"decision": "approve", "_key": "same"})
        assert "You approved" in text_of(answer)
    assert (await desk.get(leave))["current_step"] == 2


async def test_a_page_neither_shows_nor_decides_what_the_api_would_not(surf, desk):
    leave = await desk.start()
    for person, reading, deciding in [("fay", 404, 404), ("eve", 200, 403), ("ada", 200, 403)]:
        client = await surf(person)
        assert (await client.get(task_page(leave))).status_code == reading
        assert (await client.get(f"/console/requests/{leave['id']}")).status_code == reading
        answer = await client.submit(task_page(leave), {"decision": "approve"})
        assert answer.status_code == deciding
    assert await statuses(desk, leave) == ["RUNNING"]


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("team=eng", ["Eve"]),
        ("team=office", []),
        ("team=max", ["Eve"]),
        ("older_than_hours=24", []),
    ],
)
async def test_the_inbox_filters_by_team_and_age(surf, desk, query, titles):
    await desk.start()
    text = text_of(await (await surf("max")).get(f"/console/tasks?request_type=&{query}"))
    assert re.findall(r"(\w+) · Leave", text) == titles
    assert ("No task matches" in text) == (not titles)
