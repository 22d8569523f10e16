from playwright.async_api import expect

from ntf.directory.tables import people
from tests.channels.fakes import Fake
from tests.console.support import check, text_of
from tests.support.desk import ok
from tests.support.waiting import eventually


async def test_the_badge_and_the_centre_follow_notices_without_a_reload(browse, desk):
    page = await browse("max")
    async with page.expect_response("**/stream"):
        await page.goto("/console/notifications")
    badge = page.locator("[data-unread]")
    first, _ = await desk.start(title="One"), await desk.start(title="Two")
    await expect(badge).to_have_text("2 unread")
    await expect(page.locator(".notice.unread")).to_have_count(2)
    await check(page, "notifications")

    await desk.decide("max", first)
    await expect(page.locator(".notice")).to_have_count(1)
    await page.get_by_role("link", name="Why this?").click()
    await expect(page.locator(".item", has_text="Push")).to_contain_text("Not used")
    await check(page, "notification")

    await page.go_back()
    await page.locator(".notice .whole").click()
    await expect(page.get_by_role("heading", name="Your decision")).to_be_visible()
    await expect(badge).to_be_hidden()


async def test_a_notice_is_marked_archived_and_restored_only_by_its_reader(surf, desk):
    await desk.start()

    async def notices():
        return ok(await desk.call("max", "GET", "/notifications"))["items"]

    (notice,) = await eventually(notices)
    path, max_ = f"/console/notifications/{notice['id']}", await surf("max")
    assert (await (await surf("eve")).submit(f"{path}/archive")).status_code == 404
    assert "up to date" in text_of(await max_.submit(f"{path}/archive"))
    assert "Unread:" in text_of(await max_.submit(f"{path}/unarchive"))
    assert "Unread:" not in text_of(await max_.submit("/console/notifications/read-all"))


async def test_saving_preferences_stores_only_what_the_person_changed(browse, desk):
    page = await browse("max")
    await page.goto("/console/preferences")
    await page.get_by_label("My own").check()
    await page.get_by_label("From", exact=True).fill("22:30")
    await page.get_by_label("E-mails", exact=True).select_option("DAILY")
    async with page.expect_navigation():
        await page.get_by_role("button", name="Save times").click()
    await expect(page.get_by_label("From", exact=True)).to_have_value("22:30")
    await check(page, "preferences")
    await page.locator("[name=_ticked][value='ntf.task_assigned/EMAIL']").uncheck()
    await page.get_by_label("Reminders, Push").select_option("false")
    async with page.expect_navigation():
        await page.get_by_role("button", name="Save channels").click()

    saved = ok(await desk.call("max", "GET", "/preferences"))
    assert saved["types"] == {"ntf.task_assigned": {"EMAIL": False}}
    assert saved["categories"] == {"REMINDER": {"PUSH": False}}
    assert (saved["quiet_hours"]["start"][:5], saved["digest"]) == ("22:30", "DAILY")


async def test_a_person_verifies_their_number_and_opts_in_to_whatsapp(org, desk, surf):
    enabled = {"channels.enabled": ["IN_APP", "SMS", "WHATSAPP"]}
    ok(await desk.call("ada", "PATCH", "/settings", enabled))
    eve, phone = await surf("eve"), "/console/preferences/phone"
    assert "has no number" in text_of(await eve.get("/console/preferences"))
    async with org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "eve").values(phone="+919876543210"))

    assert "SMS is not set up" in text_of(await eve.submit(f"{phone}/code"))
    with Fake() as sns:
        ok(await desk.call("ada", "PUT", "/channels/SMS", {"providers": [sns.account("sns")]}))
        await eve.submit(f"{phone}/code")
        sns.shutdown()
    code = sns.bodies("Publish")[-1]["Message"][:6]
    assert "tries left: 4" in text_of(await eve.submit(f"{phone}/confirm", {"code": "1"}))
    assert "is verified" in text_of(await eve.submit(f"{phone}/confirm", {"code": code}))

    await eve.submit(f"{phone}/whatsapp", {"opt_in": ["false", "true"]})
    assert ok(await desk.call("eve", "GET", "/phone"))["whatsapp_opt_in"]
