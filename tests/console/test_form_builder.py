"""The HR admin builds a form without seeing JSON, and an employee fills it in."""

import pytest
from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.console.tabs import Tab
from tests.support.desk import MANAGER, ok

CHAINS = "/console/admin/chains"
MONEY = {"type": "number", "format": "money"}
LINE = {"what": {"type": "string"}, "who": {"type": "string", "format": "person"}, "cost": MONEY}
BILLS = {
    "required": ["bills"],
    "properties": {
        "on": {"type": "string", "format": "date", "title": "First day"},
        "bills": {"type": "array", "items": {"properties": LINE, "required": ["cost"]}},
    },
}


@pytest.fixture
async def bills(desk):
    ok(await desk.call("ada", "PATCH", "/settings", {"currency": "INR"}))
    ok(await desk.call("ada", "PUT", "/request-types/bills", {"context_schema": BILLS}))
    await desk.chain(MANAGER, key="bills")


async def type_in(page, text):
    """From wherever the focus is. Playwright would type a tab as a character."""
    for number, part in enumerate(text.split("\t")):
        if number:
            await page.keyboard.press("Tab")
        await page.keyboard.type(part)


async def add_step(page, number, name, field, comparison):
    await page.get_by_role("button", name="Add a last step").click()
    step = page.locator(f"#step-{number}")
    await step.get_by_label("Step name").fill(name)
    await step.get_by_role("button", name="Add a condition").click()
    await step.get_by_label("Field", exact=True).select_option(label=field)
    await step.get_by_label("Comparison").select_option(label=comparison)
    return step


async def test_a_travel_request_is_built_tested_and_published_without_code(desk, browse, surf):
    page = await browse("ada")
    await page.goto(CHAINS)
    await page.get_by_role("button", name="New request type").click()
    await type_in(page, "Travel request\n")

    await page.wait_for_url("**/form")
    rows, preview = page.locator("[data-rows=FIELD] > ol > li"), page.locator("#preview")
    await rows.get_by_label("Label").fill("Estimated cost")
    await rows.get_by_label("Kind").first.select_option(label="Money")
    await page.get_by_role("button", name="Add a field").click()
    await type_in(page, "Destination\tChoice\t\tIn India\nAbroad\n")
    await page.get_by_role("button", name="Add a field").click()
    await type_in(page, "First day\tDate")
    await rows.nth(1).get_by_role("button", name="Move up").last.click()
    labels = ["Destination", "Estimated cost", "First day", "Note (optional)"]
    await expect(preview.locator("label")).to_have_text(labels)
    await check(page, "builder")
    await page.get_by_role("button", name="Save and continue").click()

    await page.get_by_label("Until a date on its form").check()
    await page.get_by_label("Last day to cancel").select_option(label="Some days before it")
    await page.get_by_label("How many days").fill("1")
    await check(page, "type-rules")
    await page.get_by_role("button", name="Save and continue").click()

    step = await add_step(page, 1, "Head", "Estimated cost", "is more than")
    await step.get_by_label("Value", exact=True).fill("50000")
    await step.locator("[name='steps.1.resolver']").select_option("DEPARTMENT_HEAD")
    step = await add_step(page, 2, "Finance", "Destination", "is")
    await step.get_by_label("Value", exact=True).select_option(label="Abroad")
    await step.locator("[name='steps.2.resolver']").select_option("ROLE_IN_SCOPE")
    await step.locator("[name='steps.2.resolver_args.role']").select_option(label="Finance admin")
    test = page.locator("#test")
    await test.get_by_label("Destination").select_option(label="In India")
    await test.get_by_label("Estimated cost").fill("80000")
    await test.get_by_label("First day").fill("2999-05-10")
    await test.get_by_role("combobox", name="Employee").fill("Eve")
    await test.get_by_role("option", name="Eve").click()
    await expect(page.locator("#route li")).to_contain_text(["Max", "Dana", "Skipped"])
    await check(page, "travel-designer")
    await page.get_by_role("button", name="Save and review").click()
    await page.wait_for_url("**/versions/1")
    await page.go_back()
    await expect(page.get_by_role("heading", name="Design the chain")).to_be_visible()
    await page.go_forward()
    await page.get_by_role("button", name="Publish").click()
    await expect(page.get_by_text("Published.")).to_be_visible()
    await check(page, "travel-published")

    eve = await surf("eve")
    answers = {"destination": "In India", "estimated_cost": "900", "first_day": "2999-05-10"}
    typed = {f"context.{key}": value for key, value in answers.items()}
    await eve.submit("/console/requests/new/travel_request", typed | {"_subject": "1"})
    (trip,) = ok(await desk.module.get("/instances"))["items"]
    assert (await desk.decide("max", trip))["cancellable_until"].startswith("2999-05-09")
    assert "Eve cancelled it" in text_of(await eve.submit(f"/console/requests/{trip['id']}/cancel"))


async def test_a_table_is_built_dragged_to_the_top_and_mended_after_a_mistake(desk, browse):
    page = await browse("ada", viewport={"width": 1280, "height": 1500})
    await page.goto(f"{CHAINS}/leave/form")
    await page.get_by_role("button", name="Add a field").click()
    await type_in(page, "Costs\tTable\t\tPrice\tMoney")
    await page.get_by_role("button", name="Add a column").click()
    await type_in(page, "Paid by\tChoice")
    handles = page.locator("[data-rows=FIELD] > ol > li > .handle")
    await handles.last.drag_to(page.get_by_label("Description"))
    await page.get_by_role("button", name="Save", exact=True).click()

    await expect(page.get_by_text("Add at least one choice.")).to_be_visible()
    await page.wait_for_load_state()
    await page.get_by_role("textbox", name="Choice").fill("Card")
    await expect(page.locator("#preview")).to_contain_text("Paid by")
    await page.locator("#preview").get_by_label("Price").fill("5")
    await check(page, "builder-table")
    await expect(page.locator("#preview output")).to_have_text("5.00")
    await page.get_by_role("button", name="Save", exact=True).click()

    await expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    fields = ok(await desk.call("ada", "GET", "/workflows/leave"))["context_schema"]["properties"]
    assert list(fields) == ["costs", "days"]
    assert list(fields["costs"]["items"]["properties"]) == ["price", "paid_by"]


async def test_an_employee_fills_in_lines_and_the_approver_reads_their_total(bills, desk, browse):
    page = await browse("eve", phone=True)
    await page.goto("/console/requests/new/bills")
    for typed in ("Taxi\t\t0.1", "Dropped\t\t5", "Hotel\t\t12000.205"):
        await page.get_by_role("button", name="Add a line").click()
        await type_in(page, typed)
    await page.get_by_role("button", name="Remove this line").nth(2).click()
    await page.get_by_role("combobox", name="Who").last.fill("Fa")
    await page.get_by_role("option", name="Fay").click()
    await page.get_by_role("button", name="Submit the request").click()

    await expect(page.locator(".rows > li").last).to_contain_text("at most 2 decimal places")
    await page.get_by_label("Cost").last.fill("12000.2")
    await expect(page.locator("output")).to_have_text("₹12,000.30")
    await check(page, "lines-form")
    await page.get_by_role("button", name="Submit the request").click()

    await expect(page.locator("tfoot")).to_contain_text("₹12,000.30")
    await expect(page.locator("tbody")).to_contain_text("Fay")
    await check(page, "lines-request")
    (claim,) = ok(await desk.module.get("/instances"))["items"]
    lines = [{"what": "Taxi", "cost": 0.1}, {"what": "Hotel", "who": "fay", "cost": 12000.2}]
    assert claim["context"] == {"bills": lines}


async def test_an_edit_keeps_what_a_line_has_beyond_its_columns(bills, desk, surf):
    lines = [{"cost": 1, "tags": {"a": [1]}}, {"cost": 2.50, "what": " Bus "}]
    claim = await desk.start(request_type="bills", context={"bills": lines})
    tab = await Tab.open(await surf("eve"), f"/console/requests/{claim['id']}/edit", "_revision")

    refused = await tab.save({"context.bills.0.cost": "4", "context.bills.1.who": "Zed"})
    assert "Nobody has that name." in text_of(refused)
    page = await tab.save({"context.bills.1.who": ""})

    assert (await desk.get(claim))["context"]["bills"] == [lines[0] | {"cost": 4}, lines[1]]
    assert "Before: ₹3.50 (2 lines)" in text_of(page)


async def test_fields_added_in_another_tab_are_not_lost_unseen(desk, surf):
    ada = await surf("ada")
    first, second = [await Tab.open(ada, f"{CHAINS}/device/form", "label") for _ in range(2)]
    await first.save({"fields.0.label": "Model"})

    refused = await second.save({"label": "Laptop"})
    await second.save()

    assert refused.status_code == 412 and "Now: Model" in text_of(refused)
    assert "false" not in text_of(refused)
    saved = ok(await desk.call("ada", "GET", "/workflows/device"))
    assert (saved["label"], saved["context_schema"]["required"]) == ("Laptop", ["model"])


async def test_a_form_is_refused_if_it_would_do_nothing_or_break_a_rule(bills, desk, surf):
    ok(await desk.call("ada", "PUT", "/request-types/bills", {"cancel_window": {"field": "on"}}))
    ada = await surf("ada")
    tab = await Tab.open(ada, f"{CHAINS}/bills/form", "label")

    retyped = await tab.save({"fields.0.kind": "text"})
    idle = await ada.submit(f"{CHAINS}/bills", {"context_schema": '{"amount": "number"}'})

    assert "“First day” says until when a request can be cancelled" in text_of(retyped)
    assert "“amount” would do nothing here" in text_of(idle)
    assert ok(await desk.call("ada", "GET", "/workflows/bills"))["context_schema"] == BILLS
    assert (await (await surf("eve")).get(f"{CHAINS}/bills/form")).status_code == 403
