"""The HR admin: publishing, and deciding who sees and raises a type."""

from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import MANAGER, named, ok

CHAINS, NEW = "/console/admin/chains", "/console/requests/new"


async def statuses(desk):
    found = ok(await desk.call("ada", "GET", "/workflows/leave/versions"))["items"]
    return [version["status"] for version in reversed(found)]


async def test_publishing_asks_about_a_scheduled_version_even_from_a_stale_page(desk, browse):
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": [named("pia")]}))
    page = await browse("ada")
    await page.goto(f"{CHAINS}/leave/versions/2")
    dialog = page.get_by_role("dialog")

    await desk.chain(named("fay"), effective_from="2999-01-01")
    await page.get_by_role("button", name="Publish").click()
    await expect(dialog).to_contain_text("Version 3 takes over")
    await check(page, "publish-asks")

    await desk.chain(named("finn"), effective_from="2999-02-01")
    await dialog.get_by_label("Cancel it").check()
    await dialog.get_by_role("button", name="Publish").click()
    await expect(dialog).to_contain_text("Version 4 takes over")
    assert await statuses(desk) == ["PUBLISHED", "DRAFT", "PUBLISHED", "PUBLISHED"]

    await dialog.get_by_role("button", name="Publish").click()
    await expect(page.get_by_text("Published.")).to_be_visible()
    assert await statuses(desk) == ["PUBLISHED", "PUBLISHED", "CANCELLED", "CANCELLED"]


async def test_a_scheduled_version_is_compared_with_the_one_in_force_and_cancelled(desk, browse):
    await desk.chain(named("fay"), effective_from="2999-01-01")
    await desk.chain(named("pia"))
    page = await browse("ada")
    await page.goto(f"{CHAINS}/leave/versions/3")
    await expect(page.get_by_label("Compared with")).to_have_value("1")

    await page.goto(f"{CHAINS}/leave")
    await check(page, "chain-scheduled")
    await page.get_by_role("link", name="Review or cancel it").click()
    await expect(page.get_by_label("Compared with")).to_have_value("3")
    page.once("dialog", lambda question: question.accept())
    await page.get_by_role("button", name="Cancel this version").click()

    await expect(page.get_by_text("Version 2 is cancelled.")).to_be_visible()
    assert await statuses(desk) == ["PUBLISHED", "CANCELLED", "PUBLISHED"]


async def test_only_publishing_brings_a_type_to_peoples_screens(desk, surf):
    ada, eve = await surf("ada"), await surf("eve")
    await ada.submit(CHAINS, {"key": "travel", "label": "Travel"})
    await ada.submit(f"{CHAINS}/device/retire")
    await ada.submit(f"{CHAINS}/travel", {"label": "Travel"})
    await ada.submit(f"{CHAINS}/device", {"label": "Laptop"})

    assert "People do not see this type yet" in text_of(await ada.get(f"{CHAINS}/travel"))
    assert "Laptop" not in text_of(await eve.get(NEW))
    for screen in (NEW, "/console/requests", "/console/delegations"):
        assert "Travel" not in (await eve.get(screen)).text, screen
    for key in ("travel", "device"):
        assert (await eve.get(f"{NEW}/{key}")).status_code == 403
        assert (await eve.submit(f"{NEW}/{key}", {"_subject": "1"})).status_code == 403

    await desk.chain(MANAGER, key="travel")
    assert "Travel" in text_of(await eve.get(NEW))


async def test_no_chain_is_in_force_for_a_type_that_is_not_published(desk, surf):
    ada = await surf("ada")
    await ada.submit(CHAINS, {"key": "travel", "label": "Travel"})
    ok(await desk.call("ada", "POST", "/workflows/travel/versions", {"steps": [MANAGER]}))

    page = text_of(await ada.get(f"{CHAINS}/travel/versions/1"))
    assert "The default chain" in page
    assert "In force" not in page


async def test_an_admin_says_who_may_raise_a_type(desk, browse, surf):
    eve, hana, earlier = await surf("eve"), await surf("hana"), await desk.start()
    page = await browse("ada")
    await page.goto(f"{CHAINS}/leave")
    await page.get_by_role("link", name="Rules").click()
    rules = page.locator("main form")
    await rules.get_by_label("People with certain roles").check()
    await rules.get_by_role("button", name="Save").click()
    await expect(rules).to_contain_text("Choose at least one role.")
    await check(page, "who-may-raise")
    await rules.get_by_label("HR manager").check()
    await rules.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Raised only by: HR manager")).to_be_visible()

    assert "Leave" in text_of(await hana.get(NEW))
    assert "Leave" not in text_of(await eve.get(NEW))
    refused = await eve.submit(f"{NEW}/leave", {"_subject": "1", "context.days": "1"})
    assert refused.status_code == 403
    assert "/edit" not in (await eve.get(f"/console/requests/{earlier['id']}")).text


async def test_an_admin_dismisses_and_then_releases_a_request_held_from_its_module(desk, browse):
    eves = ok(await desk.call("eve", "POST", "/instances", desk.body()))
    await desk.register()
    await desk.decide("max", eves)
    page = await browse("ada")
    await page.goto("/console/admin/attention")
    await expect(page.get_by_text("Held from the module")).to_be_visible()
    await check(page, "attention-held")
    await page.get_by_role("link", name="Eve · Leave").click()
    await check(page, "request-held")

    for button, outcome in [
        ("Do not tell the module", "Ada chose not to tell the module"),
        ("Release to the module", "Ada released it to the module"),
    ]:
        await page.get_by_role("button", name=button).click()
        await page.get_by_role("dialog").get_by_label("Reason").fill("Checked with payroll")
        await page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
        await expect(page.get_by_text(outcome)).to_be_visible()
    assert (await desk.get(eves))["handler"]["status"] == "WAITING"
