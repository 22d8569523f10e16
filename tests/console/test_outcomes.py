"""What people are told of a task that is over, and tabs that catch up."""

import re
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.console.test_decide_by_link import link
from tests.support.desk import HR, MANAGER, ok
from tests.support.waiting import eventually

SHOW = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def task_page(instance):
    return f"/console/tasks/{instance['tasks'][-1]['id']}"


async def delegate_to_pia(desk):
    today = str(datetime.now(UTC).date())
    grant = {"delegate": "pia", "starts_on": today, "ends_on": today}
    made = ok(await desk.call("max", "POST", "/delegations", grant))

    async def told():
        return ok(await desk.call("pia", "GET", "/notifications"))["items"]

    # A task that opens before this is also announced as one that was waiting.
    await eventually(told)
    return made


async def asking(desk, person):
    notices = ok(await desk.call(person, "GET", "/notifications"))["items"]
    return [notice for notice in notices if notice["task_id"]]


@pytest.mark.parametrize(
    ("ending", "said"),
    [("decided", "approved by Max"), ("revoked", "You no longer stand in for Max")],
)
async def test_a_late_delegate_is_told_what_happened_and_is_asked_no_more(surf, desk, ending, said):
    grant = await delegate_to_pia(desk)
    leave = await desk.start(context={"days": 2, "reason": "private"})
    (notice,) = await eventually(lambda: asking(desk, "pia"))
    own = await (await surf("eve")).get(f"/console/requests/{leave['id']}")
    assert "With Max , or Pia for Max" in text_of(own)

    if ending == "decided":
        await desk.decide("max", leave)
    else:
        ok(await desk.call("max", "DELETE", f"/delegations/{grant['id']}"))

    async def withdrawn():
        return not await asking(desk, "pia")

    await eventually(withdrawn)
    pia = await surf("pia")
    for path in (task_page(leave), f"/console/notifications/{notice['id']}"):
        text = text_of(await pia.get(path))
        assert said in text
        assert "private" not in text
    assert len(await asking(desk, "max")) == (ending == "revoked")
    assert (await (await surf("fay")).get(task_page(leave))).status_code == 404


async def test_an_old_link_says_where_the_request_stands_now(org, desk, surf):
    await desk.chain(MANAGER, HR)
    leave, guest = await desk.start(), await surf()
    path, request = link(org, "max", leave), f"/instances/{leave['id']}"
    await desk.decide("max", leave)
    assert re.search("You approved .* now with Hana", text_of(await guest.get(path)))

    ok(await desk.call("eve", "POST", f"{request}/edit", {"context": {"days": 3}}))
    assert "at revision 2. It is waiting for your decision" in text_of(await guest.get(path))

    ok(await desk.call("eve", "POST", f"{request}/withdraw", {}))
    assert "The request is cancelled" in text_of(await guest.get(path))


async def test_bulk_results_put_failures_first_with_each_requests_true_state(desk, surf):
    await desk.chain(MANAGER, HR)
    goes_on, gone = await desk.start(title="One"), await desk.start(title="Two")
    ok(await desk.call("eve", "POST", f"/instances/{gone['id']}/withdraw", {}))
    ok(await desk.call("ada", "PUT", "/people/max", {"timezone": "Asia/Tokyo"}))
    both = {"decision": "approve", "task_ids[]": [i["tasks"][0]["id"] for i in (goes_on, gone)]}

    page = await (await surf("max")).submit("/console/tasks", both)

    assert re.search("Not done .* Two .* Cancelled Done .* One .* Hana.* Waiting", text_of(page))
    assert set(re.findall(r'<time [^>]*title="(.*?)"', page.text)) == {"Asia/Tokyo"}


async def test_the_inbox_counts_its_tasks_and_keeps_its_filter_after_a_decision(desk, surf):
    await desk.start()
    await desk.start()
    max_ = await surf("max")
    inbox = await max_.get("/console/tasks?request_type=leave")
    assert "Waiting for your decision: 2" in text_of(inbox)

    task = re.search(r'class="whole" href="(.*?)"', inbox.text)[1]
    after = await max_.submit(task, {"decision": "approve"})

    assert after.url.query == b"request_type=leave"
    assert "Waiting for your decision: 1" in text_of(after)


async def test_a_rejected_request_cannot_be_opened_for_editing(desk, surf):
    leave = await desk.start()
    await desk.decide("max", leave, "reject", "No")
    page = await (await surf("eve")).get(f"/console/requests/{leave['id']}/edit")
    assert "can no longer be edited" in text_of(page)
    assert "/edit" not in page.text


async def test_an_erased_persons_instruction_and_name_leave_a_note(desk, surf):
    leave = await desk.start()
    await desk.decide("max", leave, "send-back", "Pick other days")
    ok(await desk.call("ada", "PUT", "/people/max", {"status": "INACTIVE"}))
    ok(await desk.call("ada", "POST", "/people/max/erase"))

    eve = await surf("eve")
    for path in (f"/console/requests/{leave['id']}", f"/console/requests/{leave['id']}/edit"):
        assert "Erased person sent it back The comment was removed" in text_of(await eve.get(path))
    timeline = (await desk.get(leave))["timeline"]
    assert [entry["kind"] for entry in timeline if entry["comment_erased"]] == ["SENT_BACK"]
    profile = await (await surf("ada")).get("/console/admin/people/person?id=eve")
    assert 'data-name="Erased person"' in profile.text


async def test_a_tab_catches_up_when_it_is_shown_again(browse, desk):
    leave = await desk.start()
    (notice,) = await eventually(lambda: asking(desk, "max"))
    listing = await browse("max")
    detail = await listing.context.new_page()
    await listing.goto("/console/notifications")
    await detail.goto(f"/console/notifications/{notice['id']}")
    await expect(listing.get_by_text(notice["title"])).to_be_visible()
    for tab in (listing, detail):
        await tab.evaluate(SHOW, True)

    await desk.decide("max", leave)
    for tab in (listing, detail):
        await tab.evaluate(SHOW, False)

    await expect(listing.get_by_text(notice["title"])).to_be_hidden()
    await expect(detail.get_by_role("heading", level=1)).to_have_text("This no longer needs you")
    await expect(detail.get_by_role("status")).to_contain_text("You approved this")
    await check(detail, "notice-decided")


async def test_a_report_table_that_is_too_wide_for_a_phone_is_stacked(browse, desk):
    ok(await desk.call("ada", "PUT", "/people/max", {"name": "Venkatanarasimharajuvaripeta"}))
    await desk.decide("max", await desk.start())
    page = await browse("ada", phone=True)
    await page.goto("/console/admin/reports")
    await expect(page.locator(".stacked").first).to_be_visible()
    overflow = "tables => tables.map(table => table.scrollWidth - table.clientWidth)"
    assert set(await page.locator(".table").evaluate_all(overflow)) == {0}
    await check(page, "report-stacked")
