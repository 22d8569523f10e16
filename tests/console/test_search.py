"""The Decided tab, and the search boxes."""

from playwright.async_api import expect

from tests.approvals.test_delegations import grant
from tests.console.support import check
from tests.support.desk import ok

WORDS = "50% <b>&"


async def test_a_search_survives_tabs_filters_paging_and_the_export(desk, browse):
    titles = [f"Fare {WORDS} north", f"Fare {WORDS} south", "Wheelchair", f"Fare {WORDS} west"]
    made = [await desk.start("eve", "device", title=title) for title in titles]
    ok(await desk.call("max", "POST", "/delegations", grant("pia")))
    for person, instance in zip(("max", "pia", "max"), made, strict=False):
        await desk.decide(person, instance, "reject", "No")
    page = await browse("max")
    rows, box = page.locator("main .list > li"), page.get_by_role("searchbox", name="Search")

    async def follow(name):
        async with page.expect_navigation():
            await page.get_by_role("link", name=name).click()

    async def search(words):
        await box.fill("")
        await box.press_sequentially(words)
        async with page.expect_navigation():
            await box.press("Enter")

    await page.goto("/console/tasks")
    await search("north")  # Its letters are shortcuts too.
    await expect(page.get_by_role("heading", name="Nothing here matches “north”")).to_be_visible()
    await search(WORDS)
    await expect(rows).to_contain_text(["west"])
    await follow("Decided")
    async with page.expect_navigation():
        await page.get_by_label("Type").select_option("device")
    await expect(rows).to_have_count(2)
    await expect(rows.first).to_contain_text("decided for you")
    await check(page, "decided")

    await page.goto(f"{page.url}&limit=1")
    await follow("Next page")
    await follow("north")
    async with page.expect_navigation():
        await page.locator("a.back").click()
    await expect(rows).to_contain_text(["north"])
    await expect(box).to_have_value(WORDS)

    await page.goto("/console/requests?mine=false")
    await search("FARE th")
    await expect(rows).to_have_count(2)
    await check(page, "requests-searched")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export CSV").click()
    export = await (await page.request.get((await download.value).url)).text()
    assert [title in export for title in titles] == [True, True, False, False]
