"""What approvers and requesters see of branches, groups and cuts."""

import html
import re

import pytest
from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.console.test_decide_by_link import link
from tests.support.desk import MANAGER, named, ok
from tests.support.policies import BUDGET, parallel

LINES = {"field": "lines", "amount": "amount", "adjustable": True}
COLUMNS = {
    "item": {"type": "string"},
    "centre": {"type": "string", "oneOf": [{"const": "eng", "title": "Engineering"}]},
    "amount": {"type": "number", "format": "money"},
}
COLUMNS["centre"]["oneOf"] += [{"const": key} for key in ("sales", "lab", "shop")]
SCHEMA = {"properties": {"lines": {"type": "array", "items": {"properties": COLUMNS}}}}
OWNERS = BUDGET | {"name": "Budget", "can_adjust": True, "use_fallback": False}
FINANCE = named("fay", name="Finance", can_adjust=True)


def claim(*lines, **fields):
    return {"lines": [dict(zip(COLUMNS, line, strict=True)) for line in lines], **fields}


TRIP = claim(("Train", "eng", 4000), ("Taxi", "eng", 1400.5), ("Dinner", "sales", 5000))


@pytest.fixture
async def firm(desk):
    ok(await desk.call("ada", "PUT", "/departments/sales", {"head_id": "dana"}))
    body = {"label": "Expenses", "lines": LINES, "context_schema": SCHEMA}
    ok(await desk.call("ada", "PUT", "/request-types/expense", body))
    return desk


async def start(firm, context):
    body = {"request_type": "expense", "subject": "E1", "requester": "eve", "context": context}
    return (await firm.call("eve", "POST", "/instances", body)).json()


async def drawn(client, path):
    """The boxes of a task's page, as a browser would post them untouched."""
    found = re.findall(
        r'name="(_lines|cut\.\d+)"[^>]*value="([^"]*)"', (await client.get(path)).text
    )
    return {"decision": "approve"} | {name: html.unescape(value) for name, value in found}


async def test_an_approver_cuts_a_line_on_a_phone(firm, browse):
    await firm.chain(parallel(OWNERS, named("hana", name="HR")), FINANCE, key="expense")
    started = await start(firm, TRIP)
    page = await browse("dana", viewport={"width": 390, "height": 800}, has_touch=True)
    await page.goto("/console/tasks")
    await page.get_by_role("checkbox", name="Engineering · 5,400.50").check()
    await page.get_by_role("button", name="Approve").tap()
    await page.get_by_role("link", name="Open it to cut lines").tap()

    await expect(page.locator("tr.share")).to_have_count(2)
    await expect(page.get_by_role("spinbutton")).to_have_count(2)
    await page.get_by_label("1. Train").fill("4500")
    await page.get_by_label("2. Taxi").fill("800")
    await page.get_by_label("2. Taxi").press("Enter")
    await expect(page.get_by_label("Comment")).to_be_focused()
    await page.keyboard.type("The limit for a taxi is 800")
    await page.get_by_role("button", name="Approve").tap()
    await expect(page.get_by_label("1. Train")).to_have_accessible_description(
        re.compile("Enter 0 to 4,000.00")
    )
    await page.get_by_label("1. Train").fill("4000")
    await expect(page.locator("output")).to_have_text("4,800.00")
    await check(page, "cutting")
    await page.get_by_role("button", name="Approve").tap()
    await expect(page.get_by_text("Another task on this request is waiting")).to_be_visible()

    await page.goto(f"/console/requests/{started['id']}")
    await expect(page.locator(".route-step li")).to_contain_text(["Approved", "With Dana"])
    await expect(page.locator(".cut-line").first).to_contain_text("Taxi · Engineering: 800.00 of")
    await check(page, "branches")
    assert (await firm.get(started))["approved_amount"] == 9800


async def test_a_link_cuts_and_a_colleagues_cut_meanwhile_is_never_undone(org, firm, surf):
    await firm.chain(parallel(named("hana", can_adjust=True), FINANCE), key="expense")
    started = await start(firm, TRIP)
    hana, fay = await surf("hana"), await surf()
    own, emailed = f"/console/tasks/{started['tasks'][0]['id']}", link(org, "fay", started)
    stale = await drawn(fay, emailed)
    cuts = {"cut.0": "3000", "cut.1": "800", "comment": "Second class"}
    await hana.submit(own, await drawn(hana, own) | cuts)

    async def send(typed):
        return await fay.submit(emailed, stale | typed, on=emailed)

    refused = text_of(await send({"cut.0": "", "cut.1": "-1", "cut.2": "1.005"}))
    for words in ("Enter 0 to 4,000", "Enter 0 to 1,400.50", "2 decimal places", "Say why"):
        assert words in refused
    raised = await send({"cut.1": "900", "comment": "Too dear"})
    assert re.search(
        r"2\. Taxi[^:]*: 1,400.50 · After cuts: 800.00 [^.]*cannot go up", text_of(raised)
    )
    assert 'value="900"' in raised.text and 'value="3000"' in raised.text
    await send({"cut.2": "0", "comment": "No receipt"})
    done = await firm.get(started)
    assert (done["status"], done["approved_amount"]) == ("APPROVED", 3800)


async def test_a_decision_that_comes_too_late_shows_the_amounts_that_were_typed(org, firm, surf):
    await firm.chain(FINANCE, key="expense")
    started = await start(firm, TRIP)
    fay, guest = await surf("fay"), await surf()
    own, emailed = f"/console/tasks/{started['tasks'][0]['id']}", link(org, "fay", started)
    stale = await drawn(fay, own) | {"cut.1": "800", "comment": "Too dear"}
    stale["_csrf"] = re.search(r'name="_csrf" value="(\w+)"', (await guest.get(emailed)).text)[1]
    ok(await firm.call("eve", "POST", f"/instances/{started['id']}/withdraw", {}))

    by_link = await guest.post(emailed, data=stale)
    del stale["_csrf"]

    for page in map(text_of, (by_link, await fay.submit(own, stale))):
        assert "For line 2 you typed 800. Too dear" in page and "For line 1" not in page


async def test_a_condition_on_a_groups_key_is_worded_with_the_columns_labels(firm, surf):
    await firm.chain(OWNERS | {"condition": 'group.key != "eng"'}, key="expense")
    started = await start(firm, TRIP)

    page = text_of(await (await surf("eve")).get(f"/console/requests/{started['id']}"))

    assert "The group's Centre is not “Engineering”" in page


async def test_an_admin_says_which_blocked_group_to_assign_while_others_decide(firm, surf):
    for key in ("lab", "shop"):
        ok(await firm.call("ada", "PUT", f"/departments/{key}", {"head_id": "eve"}))
    await firm.chain(OWNERS, key="expense")
    started = await start(firm, claim(("Acid", "lab", 1), ("Saw", "shop", 2), ("Bus", "eng", 3)))
    ada, path = await surf("ada"), f"/console/requests/{started['id']}"
    page = await ada.get(path)
    assert "With Dana" in text_of(page)
    assert "Assign an approver: Budget · Shop" in text_of(page)
    action = html.unescape(re.findall(r'action="([^"]*/assign[^"]*)"', page.text)[1])
    await ada.submit(action, {"to": "max", "comment": "Runs the shop"})
    assert [at["group"]["key"] for at in (await firm.get(started))["blocked_steps"]] == ["lab"]

    await firm.decide("max", started, "reject", comment="No")
    route = text_of(await ada.get(path))
    for words in ("Lab · 1.00 Stopped", "Shop · 2.00 Rejected", "Engineering · 3.00 Stopped"):
        assert words in route


async def test_a_kept_approval_is_worded_and_only_admins_read_a_personal_condition(firm, surf):
    ok(await firm.call("ada", "PUT", "/person-fields/grade", {"label": "Grade", "type": "TEXT"}))
    ok(await firm.call("ada", "PUT", "/people/eve", {"attributes": {"grade": "G7"}}))
    personal = named("hana", name="HR", condition='requester.attributes.grade != "G7"')
    manager = MANAGER | {"name": "Boss", "keep_approval": {"ignore": ["note"]}}
    await firm.chain(manager, parallel(OWNERS, personal), FINANCE, key="expense")
    started = await start(firm, TRIP)
    await firm.decide("max", started)
    edit = {"context": TRIP | {"note": "Pune"}}
    ok(await firm.call("eve", "POST", f"/instances/{started['id']}/edit", edit))

    eve, ada, path = await surf("eve"), await surf("ada"), f"/console/requests/{started['id']}"
    page = text_of(await eve.get(path))
    assert re.search(
        "Boss Approved The earlier approval by Max.*HR Not needed.*Finance To come", page
    )
    assert "G7" not in page
    assert "The requester's Grade is not “G7”" in text_of(await ada.get(path))

    line = {"_line": "new", "centre": "eng", "amount": "12"}
    typed = {f"context.lines.0.{name}": text for name, text in line.items()}
    typed |= {"_context.lines": "", "_preview": ""}
    preview = text_of(await eve.submit("/console/requests/new/expense", typed))
    assert "At the same time Budget Engineering · 12.00 To come Dana" in preview
    assert "G7" not in preview
