"""Typing a location, a department or a role."""

from playwright.async_api import expect

from ntf.directory.tables import grants
from tests.console.support import check, text_of

ADMIN = "/console/admin"


async def test_known_names_are_offered_and_a_slip_is_pointed_out(org, browse):
    async with org.tx() as tx:
        grant = {"person_id": "max", "role": "hr_manager", "location": "pune"}
        await tx.execute(grants.insert(), grant)
    page = await browse("ada")
    await page.goto(f"{ADMIN}/people")
    await check(page, "names-respell")
    await page.get_by_role("button", name="Use one spelling").click()
    await expect(page.get_by_text("HR manager · pune", exact=True)).to_have_count(0)

    await page.goto(f"{ADMIN}/people/person?id=eve")
    await expect(page.locator("#locations option[value=Pune]")).to_have_count(1)
    await page.get_by_label("Add a role").fill("hr_manger")
    await page.get_by_label("For the location").fill("PUNE")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Did you mean “HR manager”?")).to_be_visible()
    await expect(page.get_by_label("For the location").first).to_have_value("Pune")
    await check(page, "names-person")


async def test_settings_calendars_and_departments_warn_of_an_unknown_name(surf):
    ada = await surf("ada")
    calendar = {"location": "Punne", "timezone": "UTC", "working_week[]": "MON"}
    rule = {"event_type": "ntf.instance.completed", "notice_type": "ntf.request_decided"}
    rule |= {"recipients.0.kind": "role", "recipients.0.role": "hr_admn"}
    for path, typed, meant in (
        ("notices/subscriptions/new", rule, "HR admin"),
        ("settings", {"fallback_approver_role": "hr_manger"}, "HR manager"),
        ("settings/calendars", calendar, "Pune"),
        ("people/units/departments", {"key": "engg"}, "eng"),
    ):
        assert f"Did you mean “{meant}”?" in text_of(await ada.submit(f"{ADMIN}/{path}", typed))
