"""The console names a value that a field cannot have, wherever the two would part."""

import json

from playwright.async_api import expect

from tests.console.support import check, text_of
from tests.support.desk import MANAGER, ok

PAGE = "/console/admin/chains/trip"


def form(*choices):
    return {"properties": {"trip": {"enum": choices}}}


async def test_the_designer_names_the_choice_that_was_meant(desk, browse):
    schema = form("domestic", "international")
    ok(await desk.call("ada", "PUT", "/request-types/trip", {"context_schema": schema}))
    page = await browse("ada", phone=True)
    await page.goto(f"{PAGE}/design")
    condition = page.get_by_label("Only if")
    await page.locator("details:has([name='steps.0.condition']) > summary").first.click()

    await condition.fill('trip == "International"')
    await page.get_by_role("button", name="Save and review").click()
    await expect(page.get_by_text("did you mean 'international'?").last).to_be_visible()
    await expect(condition).to_have_value('trip == "International"')
    await check(page, "unknown-choice")

    await condition.fill('trip == "international"')
    await page.get_by_role("button", name="Save and review").click()
    await expect(page.get_by_text("Saved as a draft.")).to_be_visible()


async def test_a_form_and_a_draft_that_no_longer_fit_are_refused_with_the_value(desk, surf):
    ada = await surf("ada")
    await desk.chain(MANAGER | {"condition": 'trip == "far"'}, key="trip")
    draft = {"steps": [MANAGER | {"condition": 'trip == "near"'}]}
    ok(await desk.call("ada", "POST", "/workflows/trip/versions", draft))

    page = await ada.submit(PAGE, {"label": "Trip", "context_schema": json.dumps(form("near"))})
    assert page.status_code == 422 and "trip is never 'far'" in text_of(page)

    await ada.submit(PAGE, {"label": "Trip", "context_schema": json.dumps(form("far"))})
    page = await ada.submit(f"{PAGE}/versions/2/publish", {})
    assert page.status_code == 422 and "trip is never 'near'" in text_of(page)
