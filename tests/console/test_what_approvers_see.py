"""An approver's comment stays with its task, and they miss no change to a request."""

from playwright.async_api import expect

from tests.console.support import text_of
from tests.support.desk import ok


async def test_a_comment_stays_with_the_task_that_it_was_typed_for(browse, desk):
    _, other = await desk.start(title="Goa"), await desk.start(title="Leh")
    page = await browse("max")
    await page.goto("/console/tasks")
    comment = page.get_by_label("Comment")

    async def ask(title, key):
        await page.get_by_role("link", name=title).focus()
        await page.keyboard.press(key)
        await expect(comment).to_be_visible()

    async def close():
        await page.keyboard.press("Escape")
        await expect(page.locator(".pick :checked")).to_have_count(0)

    await ask("Goa", "r")
    await comment.fill("Too many sick days")
    await close()
    await ask("Leh", "a")
    await expect(comment).to_have_value("")
    await close()
    await ask("Goa", "s")
    await expect(comment).to_have_value("Too many sick days")
    await close()
    await ask("Leh", "a")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_contain_text("You approved “Leh”")
    assert not any(entry["comment"] for entry in (await desk.get(other))["timeline"])


async def edit(desk, leave, days):
    body = {"context": {"days": days}}
    return ok(await desk.call("eve", "POST", f"/instances/{leave['id']}/edit", body))


async def test_an_approver_sees_the_changes_since_the_revision_that_they_last_opened(surf, desk):
    max, leave = await surf("max"), await desk.start()

    async def task_page():
        return text_of(await max.get(f"/console/tasks/{(await desk.inbox('max'))[0]['id']}"))

    await task_page()
    for days in (4, 4):
        await edit(desk, leave, days)
    for _reload in range(2):
        assert "Changed since revision 1: Days. " in (page := await task_page())
        assert "Before: 2 Now: 4" in page

    for days in (5, 2):
        await edit(desk, leave, days)
    assert "Changed since revision 3: Days. " in (page := await task_page())
    assert "Before: 4 Now: 2" in page

    await edit(desk, leave, 2)
    assert "the same details as revision 5" in await task_page()


async def test_deciding_elsewhere_counts_as_seeing_and_each_person_has_their_own(surf, desk):
    leave = await desk.start()
    await edit(desk, leave, 6)
    await desk.decide("max", leave)
    await edit(desk, leave, 7)
    for person, said in (("max", "Before: 6 Now: 7"), ("ada", "Before: 2 Now: 7")):
        assert said in text_of(await (await surf(person)).get(f"/console/requests/{leave['id']}"))
