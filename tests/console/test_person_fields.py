"""An HR admin declares person fields, fills them in, and imports them."""

from playwright.async_api import expect

from tests.console.support import check

FIELDS = {
    "Approval limit": "Number",
    "Joined": "Date",
    "Remote": "Yes or no",
    "HR partner": "Person",
}


async def test_fields_are_declared_filled_in_and_imported(org, browse):
    async def held(person):
        return (await api.get(f"/people/{person}")).json()["attributes"]

    async def save():
        await page.get_by_role("button", name="Save").click()

    page, api = await browse("ada"), await org.person("omar")
    await page.goto("/console/admin/people/fields")
    for label, type in [*FIELDS.items(), ("joined", "Text")]:
        await page.get_by_label("Name", exact=True).fill(label)
        await page.get_by_label("Type", exact=True).select_option(label=type)
        await save()
    await expect(page.locator(".error")).to_contain_text("ould be mistaken for")
    await check(page, "person-fields")

    await page.goto("/console/admin/people/person?id=max")
    await page.get_by_label("Approval limit").fill("25000.5")
    await page.get_by_label("Joined").fill("2024-02-29")
    await page.get_by_role("combobox", name="HR partner").fill("han")
    await page.get_by_role("option", name="Hana").click()
    await api.put("/people/max", json={"attributes": {"remote": False}})
    await save()
    await expect(page.get_by_role("alert")).to_contain_text("Remote")
    await check(page, "person-with-fields")
    await save()
    await expect(page.get_by_text("Saved.")).to_be_visible()
    filled = {"joined": "2024-02-29", "remote": False, "hr_partner": "hana"}
    assert await held("max") == filled | {"approval_limit": 25000.5}

    await page.goto("/console/admin/people/import")
    file = {"name": "limits.csv", "mimeType": "text/csv", "buffer": b'id,Cap\nmax,"2,00,000"\n'}
    await page.get_by_text("Columns and options", exact=True).click()
    await page.get_by_label("Approval limit").fill("Cap")
    await page.keyboard.press("Tab")
    await page.get_by_label("File", exact=True).set_input_files(file)
    await expect(page.locator("#preview")).to_contain_text("Cap → Approval limit")
    await check(page, "import-with-fields")
    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_text("Imported: 0 new, 1 updated")).to_be_visible()
    assert await held("max") == filled | {"approval_limit": 200000}

    await page.goto("/console/admin/audit?target=max")
    await expect(page.get_by_role("main")).to_contain_text("Hana")
    await check(page, "audit-of-fields")

    await page.goto("/console/admin/people/fields?key=joined")
    await page.get_by_label("Type", exact=True).select_option(label="Text")
    await save()
    await expect(page.get_by_role("alert")).to_contain_text("while people have a value")

    await api.put("/people/ada", json={"attributes": filled})
    await page.goto("/console/admin/people/person?id=ada")
    await expect(page.get_by_label("Joined")).to_be_disabled()
    await page.get_by_label("Name", exact=True).fill("Ada M")
    await save()
    await expect(page.get_by_text("Saved.")).to_be_visible()
    await check(page, "own-fields")
    assert await held("ada") == filled
