"""Replaying past requests before publishing, and moving open ones afterwards."""

from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import MANAGER, holders, named, ok

PAGE = "/console/admin/chains/leave"
STEPS = [
    named("pia", condition="days > 1", use_fallback=False),
    MANAGER | {"name": "Manager", "condition": "days > 1"},
]


async def test_an_admin_replays_publishes_and_moves(desk, browse):
    trip = await desk.start(title="<b>Goa</b>")
    left = await desk.start("max")
    await desk.start("pia")
    await desk.start("hana", context={"days": 1})
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": STEPS}))

    page = await browse("ada")
    await page.goto(f"{PAGE}/versions/2")
    blocked = page.get_by_role("region", name="Would be blocked")
    await expect(blocked.get_by_role("rowheader")).to_contain_text("Pia")
    await expect(page.get_by_role("status")).to_contain_text("another way: 4 of 4. Some would")
    await check(page, "replay")
    await page.get_by_label("Only requests filed since").fill("2999-01-01")
    await page.get_by_role("button", name="Replay").click()
    await expect(page.get_by_text("There are no past requests")).to_be_visible()

    await page.get_by_role("button", name="Publish").click()
    await page.get_by_role("link", name="See what moving them").click()
    await expect(page.get_by_text("would leave nobody to ask")).to_be_visible()
    await check(page, "move-dry-run")
    assert (await desk.get(trip))["version"] == 1
    await page.get_by_role("checkbox", name="Max").uncheck()
    for comment in (" ", "New policy"):
        await page.get_by_label("Why are they moving?").fill(comment)
        await page.get_by_role("button", name="Move the ticked requests").click()
        await expect(page.locator("#move:focus, [aria-invalid]:focus")).to_have_count(1)
    await expect(page.get_by_role("heading", name="Have moved")).to_be_visible()
    await expect(page.get_by_role("link", name="Eve · <b>Goa</b>")).to_be_visible()
    await check(page, "moved")
    assert holders(await desk.get(trip)) == ["pia"]
    assert (await desk.get(left))["version"] == 1
    await page.get_by_role("link", name="Eve · <b>Goa</b>").click()
    await expect(page.get_by_text("From version 1 to version 2")).to_be_visible()


async def test_pages_report_progress_and_refuse_what_is_out_of_date(desk, surf):
    started, ada = await desk.start(), await surf("ada")
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": STEPS}))
    stale = await ada.submit(f"{PAGE}/versions/2/replay", {"_reviewed": "earlier"})
    assert "The draft changed" in text_of(stale)
    assert (await ada.get(f"{PAGE}/versions/2/move")).status_code == 409

    ok(await desk.call("ada", "POST", "/workflows/leave/versions/2/publish"))
    assert "moving them" not in text_of(await (await surf("omar")).get(PAGE))
    move = f"{PAGE}/versions/2/move"
    assert (await ada.submit(f"{move}/dry-run")).text.startswith("<!--0/1--><!--1/1-->")
    assert "Tick at least one" in text_of(await ada.submit(move, {"comment": "Why"}))
    await desk.decide("max", started)
    late = await ada.submit(move, {"comment": "Why", "ids": started["id"]})
    assert "already approved" in text_of(late)
