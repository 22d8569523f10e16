import re
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from ntf.directory.tables import people
from tests.console.support import check, mail_to, text_of
from tests.support.desk import MANAGER, ok
from tests.support.waiting import eventually


def link(org, person, instance, lasts=timedelta(days=1), purpose="decide"):
    claims = {"tenant": org.tenant, "person": person, "task": instance["tasks"][-1]["id"]}
    token = org.runtime.secrets.sign(purpose, claims, datetime.now(UTC) + lasts)
    return f"/console/decide/{token}"


async def test_a_scanner_that_fetches_every_link_changes_nothing_and_one_post_decides(
    stack, org, desk, surf
):
    await desk.chain(MANAGER, MANAGER)
    leave = await desk.start()
    (mail,) = await eventually(lambda: mail_to(stack, org.email("max")))
    links = set(re.findall(r"https?://[^/]+(/[^\s\"<]+)", mail["Text"] + mail["HTML"]))
    (decide,) = [path for path in links if "/decide/" in path]

    scanner = await surf()
    for path in links:
        await scanner.get(path)
        await scanner.head(path)
    await scanner.get(f"{decide}?decision=approve")
    assert (await scanner.post(decide, data={"decision": "approve"})).status_code == 403
    assert (await desk.get(leave))["timeline"] == leave["timeline"]

    max_ = await surf()
    page = f"/console/sign-in?tenant={org.tenant}"
    assert "You approved" in text_of(await max_.submit(decide, {"decision": "approve"}, on=decide))
    assert (await max_.submit(decide, {"decision": "approve"}, on=page)).status_code == 409
    assert (await desk.get(leave))["current_step"] == 2
    assert (await max_.get("/console/tasks")).url.path == "/console/sign-in"


async def test_an_approver_goes_from_the_link_to_a_decision_in_one_tap(browse, org, desk):
    leave = await desk.start(title="Moving house", context={"days": 7})
    page = await browse(phone=True)
    await page.goto(link(org, "max", leave))
    await check(page, "decide")
    await page.get_by_role("button", name="Approve").tap()
    await expect(page.get_by_role("status")).to_contain_text("You approved this")
    await check(page, "decided")
    assert (await desk.get(leave))["current_step"] == 2


async def test_a_dead_link_says_what_happened_and_no_longer_shows_the_request(org, desk, surf):
    leave = await desk.start(context={"days": 2, "reason": "private"})
    client, good = await surf(), link(org, "max", leave)

    async def read(path):
        text = text_of(await client.get(path))
        assert "private" not in text
        return text

    assert "private" in text_of(await client.get(good))
    assert "has expired" in await read(link(org, "max", leave, -timedelta(seconds=1)))
    assert "not valid" in await read(good[:-5])
    assert "not valid" in await read(link(org, "max", leave, purpose="flash"))
    assert "no longer yours" in await read(link(org, "pia", leave))
    ok(await desk.call("eve", "POST", f"/instances/{leave['id']}/withdraw", {}))
    assert "cancelled by Eve" in await read(good)
    async with org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "max").values(status="INACTIVE"))
    assert "no longer active" in await read(good)
