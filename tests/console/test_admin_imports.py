"""Files that the HR admin brings to the console, and takes from it."""

import codecs

from playwright.async_api import expect

from tests.console.support import check


async def test_a_column_of_statuses_is_asked_about_and_its_leavers_come_first(browse):
    async def answer(label, text):
        await page.get_by_label(label, exact=True).fill(text)
        await page.keyboard.press("Tab")

    async def choose(text):
        file = {"name": "staff.csv", "mimeType": "text/csv", "buffer": text.encode()}
        await page.get_by_label("File", exact=True).set_input_files(file)

    page = await browse("ada")
    preview = page.locator("#preview")
    await page.goto("/console/admin/people/import")
    await choose("id,name,Standing\neve,Eva,Active\npia,Pia,Terminated\n")
    await expect(preview).to_contain_text("“Standing” is not being read")
    await page.get_by_text("Columns and options", exact=True).click()
    await check(page, "import-question")
    await answer("Status", "-")
    await expect(preview).to_contain_text("Ignored: Standing")
    await answer("Status", "Standing")
    await expect(preview.get_by_role("listitem").first).to_contain_text("Deactivated")
    await check(page, "import-leaver")
    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_text("Imported: 0 new, 1 updated, 1 deactivated.")).to_be_visible()

    await page.goto("/console/admin/people/import")
    await page.get_by_label("Departments", exact=True).check()
    await choose("Code,Boss\neng,max\n")
    await page.get_by_text("Columns and options", exact=True).click()
    await answer("Head", "Boss")
    await expect(preview).to_contain_text("Boss → Head")


async def test_only_the_consoles_downloads_are_marked_for_excel(org, surf):
    console, api = await surf("ada"), await org.person("ada")
    for page, route in ("reports/ageing", "reports/ageing"), ("attention", "instances"):
        marked = await console.get(f"/console/admin/{page}?format=csv")
        plain = await api.get(f"/{route}?format=csv")
        assert marked.content == codecs.BOM_UTF8 + plain.content
        assert plain.content.isascii()
