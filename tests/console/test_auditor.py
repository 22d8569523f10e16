"""The console as an auditor has it."""

import hashlib
import html
import re

import pytest

from ntf.db.base import tenants
from tests.console.support import check, text_of
from tests.support.desk import MANAGER, named, ok

FORM = {
    "type": "object",
    "properties": {
        "amount": {"type": "number", "format": "money", "title": "Amount"},
        "bill": {"type": "string", "format": "attachment", "title": "Bill"},
    },
}
# What anyone does for themselves.
OWN_FORMS = re.compile(r"/console/(sign-out|delegations|profile|preferences.*|notifications.*)")


@pytest.fixture
async def claim(desk):
    """Sent back for its first bill, and now with finance. Asha is the auditor."""
    asha = {"name": "Asha", "roles": [{"role": "auditor"}]}
    ok(await desk.call("ada", "PUT", "/people/asha", asha))
    type = {"label": "Taxi", "context_schema": FORM}
    ok(await desk.call("ada", "PUT", "/request-types/taxi", type))
    await desk.chain(MANAGER, named("fay", name="Finance"), key="taxi")
    eve = await desk.api("eve")

    async def details(amount, bill):
        file = ok(await eve.post("/attachments", files={"file": (f"{bill}.txt", bill.encode())}))
        return {"amount": amount, "bill": file["id"]}

    first = desk.body("eve", "taxi", context=await details(900, "first"), title="<b>Cab</b>")
    started = ok(await eve.post("/instances", json=first))
    await desk.decide("max", started, "send-back", "Wrong bill")
    second = {"context": await details(700, "second"), "title": "Airport cab"}
    ok(await eve.post(f"/instances/{started['id']}/resubmit", json=second))
    await desk.decide("max", started)
    return started


async def test_every_link_opens_for_an_auditor_and_no_form_would_be_refused(desk, claim, surf):
    days = {"starts_on": "2999-01-01", "ends_on": "2999-01-01"}
    ok(await desk.call("max", "POST", "/delegations", {"delegate": "pia", **days}))
    ok(await desk.call("ada", "POST", "/workflows/taxi/versions", {"steps": [MANAGER]}))
    asha, forms = await surf("asha"), set()
    waiting, seen = ["/console/admin/chains/taxi"], set()
    for url in waiting:
        screen = re.sub(r"(chains|new)/\w+", r"\1", url).replace("format=csv", "")
        if screen in seen or "/new" in url:
            continue
        seen.add(screen)
        page = await asha.get(url)
        assert page.status_code == 200, url
        waiting += map(html.unescape, re.findall(r'<a [^>]*href="(/console/[^"#]*)', page.text))
        forms |= {
            re.search(r'action="([^"]*)', form)[1]
            for form in re.findall(r'<form[^>]*method="post"[^>]*>', page.text)
        }

    assert "/console/delegations" in forms
    assert [action for action in forms if not OWN_FORMS.fullmatch(action)] == []
    reached = {"chains/versions/2", "reports/exceptions", f"audit/requests/{claim['id']}"}
    assert {f"/console/admin/{path}" for path in reached} <= seen
    assert "Pia decides for Max" in text_of(await asha.get("/console/delegations"))


async def test_the_record_has_each_revision_with_its_files_and_who_decided_on_it(
    claim, browse, surf
):
    page = await browse("asha")
    await page.goto("/console/admin/reports/decisions")
    await check(page, "decisions")
    await page.get_by_label("Outcome").select_option("REJECTED")
    await page.get_by_text("No decisions match").wait_for()
    await page.go_back()
    assert await page.get_by_label("Outcome").input_value() == ""
    await page.get_by_role("link", name="Eve · Airport cab").first.click()
    await page.get_by_role("link", name="Record").click()
    await check(page, "record")
    await page.emulate_media(media="print")
    assert not await page.get_by_role("navigation").is_visible()

    _, first, second, readers, *_ = await page.locator("main section").all_inner_texts()
    hashes = [hashlib.sha256(bill).hexdigest() for bill in (b"first", b"second")]
    for text, own, other in [
        (first, ["<b>Cab</b>", "900", hashes[0], "Max sent it back", "Wrong bill"], second),
        (second, ["Airport cab", "700", hashes[1], "Max approved", "Changed"], first),
    ]:
        assert [part for part in own if part not in text or part in other] == []
    assert re.search(r"Max\s+Was asked to decide; Above the requester\s+1, 2", readers)
    assert (await (await surf("max")).get(page.url)).status_code == 403


async def test_an_auditor_finds_no_private_comment_in_their_own_record(desk, claim, surf):
    ok(await desk.call("ada", "PUT", "/people/eve", {"roles": [{"role": "auditor"}]}))
    file = ok(await (await desk.api("fay")).post("/attachments", files={"file": ("doubt", b"?")}))
    private = {"text": "Third this week", "private": True, "attachments": [file["id"]]}
    ok(await desk.call("fay", "POST", f"/instances/{claim['id']}/comments", private))

    for person, sees in (("asha", True), ("eve", False)):
        page = await (await surf(person)).get(f"/console/admin/audit/requests/{claim['id']}")
        assert "Wrong bill" in page.text
        assert [part in page.text for part in ("Third this week", file["sha256"])] == [sees] * 2


async def test_an_admin_confirms_the_role_where_its_holders_are_listed(desk, surf):
    ok(await desk.call("ada", "PUT", "/people/pia", {"roles": [{"role": "auditor"}]}))
    async with desk.org.tx() as tx:
        await tx.execute(tenants.update().values(own_auditor_role=True))
    ada, pia = await surf("ada"), await surf("pia")
    assert "should not. Pia Confirm the role" in text_of(await ada.get("/console/admin/people"))
    assert "/console/admin/" not in (await pia.get("/console/tasks")).text

    assert "Confirm the role" not in text_of(await ada.submit("/console/admin/people/auditors"))
    assert "/console/admin/audit" in (await pia.get("/console/tasks")).text
