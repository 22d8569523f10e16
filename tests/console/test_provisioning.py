"""The provisioning pages, as an owner and as an admin who is not one."""

from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import ok
from tests.support.scim import Provider

PAGE = "/console/admin/people/provisioning"


async def test_an_owner_maps_a_field_and_a_group_and_finds_a_pending_manager(org, browse):
    idp = await Provider.of(org)
    ok(await idp.owner.put("/person-fields/grade", json={"type": "NUMBER"}))
    ravi = await idp.add("ravi", {"manager": "E404", "costCenter": "7"}, title="Engineer")
    await idp.group("Pune HR", ravi)
    page = await browse("omar")

    await page.goto(PAGE)
    await expect(page.locator("#address")).to_have_text(f"{org.runtime.config.url}/scim/v2")
    await page.get_by_text("Okta", exact=True).press("Enter")
    await page.get_by_label("Grade").select_option(label="Job title")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("the value sent for Ravi must be a number")).to_be_visible()
    await page.get_by_text("Microsoft Entra ID", exact=True).click()
    await check(page, "provisioning")
    await page.get_by_label("Grade").select_option(label="Cost centre")
    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved.")).to_be_visible()

    await page.get_by_role("link", name="Pending managers").click()
    await expect(page.get_by_text("Manager: E404")).to_be_visible()
    await check(page, "provisioning-pending")
    await page.go_back()
    await page.get_by_role("link", name="Groups and their roles").click()
    await page.get_by_role("link", name="Pune HR").click()
    await page.get_by_label("Add a role").fill("HR manager")
    await page.get_by_label("For the location").fill("Puna")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Did you mean “Pune”?")).to_be_visible()
    await check(page, "provisioning-group")

    person = await idp.person("ravi")
    assert (person["attributes"], await idp.roles("ravi")) == ({"grade": 7}, ["hr_manager"])
    log = await page.goto("/console/admin/audit")
    assert "changed the roles that the group Pune HR gives" in await log.text()


async def test_another_admin_may_look_and_not_save_and_a_colleague_may_not_look(org, surf):
    group = await (await Provider.of(org)).group("HR", roles=["hr_manager"])
    ada, eve = await surf("ada"), await surf("eve")

    assert "Members: 0 · HR manager" in text_of(await ada.get(f"{PAGE}/groups"))
    for path in (PAGE, f"{PAGE}/groups/{group}"):
        assert "Only an owner can change" in text_of(await ada.get(path))
        assert (await ada.submit(path, {})).status_code == 403
    for path in ("", "/groups", f"/groups/{group}", "/pending"):
        assert (await eve.get(PAGE + path)).status_code == 403
