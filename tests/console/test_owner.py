"""The org owner: reports, webhooks and service keys."""

import re
from datetime import date

import pytest
from playwright.async_api import expect
from standardwebhooks import Webhook

from api.console.admin import charts
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, ok
from tests.support.receiver import Receiver
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe


@pytest.fixture
async def receiver():
    async with Receiver.running() as running:
        yield running


async def test_an_owner_reads_the_reports_exports_one_and_finds_the_stuck_request(desk, browse):
    await desk.chain(MANAGER | {"escalate_after_hours": 0.0001, "max_levels": 0}, key="device")
    stuck = await desk.start("pia", "device")
    await desk.decide("max", await desk.start())
    await desk.start(initiator="max")
    await desk.until(stuck, lambda instance: instance["stuck"])
    page = await browse("omar")

    await page.goto("/console/admin/reports")
    await expect(page.get_by_role("region", name="By approver")).to_contain_text("Max")
    await check(page, "report-turnaround")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export CSV").click()
    assert "approver,max,Max,1," in (await (await download.value).path()).read_text()

    await page.get_by_label("From", exact=True).press_sequentially("11252020", delay=60)
    await page.keyboard.press("Enter")
    await expect(page).to_have_url(re.compile("starts_on=2020-11-25"))

    await page.get_by_role("link", name="Automatic decisions").click()
    await expect(page.get_by_role("img", name="By day")).to_contain_text("Filed on behalf: 1")
    await page.get_by_role("link", name="Ageing").click()
    await check(page, "report-ageing")
    await page.get_by_role("link", name="Stuck requests").click()
    await expect(page.get_by_text("No decision from Dana")).to_be_visible()


async def test_an_owner_adds_a_webhook_tests_it_and_replays_a_dead_letter(desk, browse, receiver):
    ok(await desk.call("omar", "PATCH", "/settings", {"webhooks.max_attempts": 1}))
    page = await browse("omar")
    await page.goto("/console/admin/webhooks")
    await page.get_by_role("button", name="Add an endpoint").click()
    await page.get_by_label("Address").fill(receiver.url)
    await page.get_by_label("Other events").fill("leave.*")
    await page.get_by_role("button", name="Add", exact=True).click()
    secret = await page.locator("#secret").inner_text()
    await check(page, "webhook-secret")

    await page.get_by_role("button", name="Send a test").click()
    await expect(page.get_by_role("region", name="Attempts")).to_contain_text("204")
    [test] = receiver.requests
    assert Webhook(secret).verify(test.body, test.headers)["type"] == "ntf.webhook.test"

    async def dead_letters():
        return ok(await desk.call("omar", "GET", "/webhooks/dead-letters"))["items"]

    async def arrived_again():
        return receiver.requests[2:]

    receiver.script = [500]
    await publish(desk.org)
    await eventually(dead_letters)
    await page.goto("/console/admin/webhooks/dead-letters")
    await page.get_by_role("link", name="leave.approved").click()
    await check(page, "webhook-delivery")
    await page.get_by_role("button", name="Send again").click()
    await expect(page.get_by_text("Queued again: 1.")).to_be_visible()
    assert secret not in await page.content()
    [again] = await eventually(arrived_again)
    assert again.headers["webhook-id"] == receiver.requests[1].headers["webhook-id"]


async def test_an_owner_sees_what_an_endpoint_missed_and_sends_it(desk, browse, receiver):
    endpoint = await subscribe(desk.org, receiver.url)
    ok(await desk.call("omar", "PATCH", f"/webhooks/{endpoint['id']}", {"enabled": False}))
    await publish(desk.org, 2)

    async def both_kept():
        return len(ok(await desk.call("omar", "GET", "/webhooks/dead-letters"))["items"]) == 2

    async def both_arrived():
        return len(receiver.requests) == 2

    await eventually(both_kept)
    page = await browse("omar")
    await page.goto("/console/admin/webhooks")
    await expect(page.get_by_text("Dead letters: 2")).to_be_visible()
    await check(page, "webhooks-off")
    await page.get_by_role("link", name=receiver.url).click()
    await check(page, "webhook-off")
    await page.get_by_role("button", name="Turn on and send what was kept").click()
    await expect(page.get_by_text("Queued again: 2.")).to_be_visible()
    await eventually(both_arrived)


async def test_an_endpoint_is_changed_given_a_new_secret_and_deleted(surf, receiver):
    omar = await surf("omar")
    fields = {"url": receiver.url, "event_types": "a.*,\r\nb"}
    made = await omar.submit("/console/admin/webhooks", fields)
    path = re.search(r"/console/admin/webhooks/[0-9a-f-]{36}", made.text)[0]

    rotated = await omar.submit(f"{path}/rotate", {"overlap_hours": "0"})
    refused = await omar.submit(path, fields | {"url": "ftp://typo"})
    changed = await omar.submit(path, fields | {"description": "Payroll", "enabled": "false"})
    replayed = await omar.submit(f"{path}/replay", {"day": "1970-01-01"})
    deleted = await omar.submit(f"{path}/delete")

    assert len({re.search(r"whsec_\S+", text_of(page))[0] for page in (made, rotated)}) == 2
    assert refused.status_code == 422 and 'value="ftp://typo"' in refused.text
    assert f"Payroll {receiver.url} Off" in text_of(changed) and "a.* b" in text_of(changed)
    assert "Enable it first" in text_of(replayed)
    assert "No endpoints yet" in text_of(deleted)


async def test_a_service_key_is_shown_once_and_works_until_it_is_revoked(org, surf):
    omar, ada = await surf("omar"), await surf("ada")
    path, fields = "/console/admin/settings/keys", {"service": "payroll", "roles[]": "module"}

    key = re.search(r'id="secret">([^<]+)', (await omar.submit(path, fields)).text)[1]
    listed = (await omar.get(path)).text

    assert key not in listed
    assert (await ada.submit(path, fields)).status_code == 403
    assert (await org.http(key).get("/workflows")).status_code == 200
    await omar.submit(re.search(rf"{path}/[\w-]+/revoke", listed)[0])
    assert (await org.http(key).get("/workflows")).status_code == 401


def test_columns_are_stacked_and_stand_on_their_own_days():
    chart = charts.by_day({date(2026, 3, 2): (10, 20), date(2026, 3, 20): (5, 0)}, date(2026, 3, 1))

    assert (chart.ceiling, chart.width) == (40, 3.6)  # 20 days of 5% each.
    assert [(c.x, c.tops) for c in chart.columns] == [(5.7, [75, 25]), (95.7, [87.5, 87.5])]
    assert charts.by_day({date(2026, 3, 2): (0, 0)}) is None
