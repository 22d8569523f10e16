"""The inbox and the bell, in the example's host page at another origin."""

import asyncio
import re
import socket

import httpx
import pytest
import uvicorn
from playwright.async_api import expect

from api.console.embed import views
from examples.host_app.app import create_portal
from ntf.access import tokens
from ntf.errors import Unavailable
from tests.console.conftest import _Server
from tests.console.support import check
from tests.support import notices
from tests.support.desk import MANAGER, ok
from tests.support.files import upload

AMOUNT = {"type": "number", "format": "money"}
SCHEMA = {
    "properties": {
        "why": {"title": "Purpose of the trip", "type": "string"},
        "bill": {"type": "string", "format": "attachment"},
        "lines": {"type": "array", "items": {"properties": {"item": {}, "amount": AMOUNT}}},
    }
}
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
async def portal(site, org):
    """Its address. Max is signed in there."""
    async with org.tx() as tx:
        key = await tokens.mint(tx, service="portal", roles=["identity"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_portal(site, key, "max")
        server = _Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        serving = asyncio.create_task(server.serve([listener]))
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = server.force_exit = True
        await serving


async def trip(desk, title, **fields):
    context = {"why": MARKUP, "lines": [{"item": "Train", "amount": 4000}], **fields}
    return await desk.start(request_type="trip", title=title, context=context)


async def test_an_approver_works_in_the_hosts_page(desk, org, portal, browse, surf):
    lines = {"field": "lines", "amount": "amount", "adjustable": True}
    body = {"label": "Trip", "lines": lines, "context_schema": SCHEMA}
    ok(await desk.module.put("/request-types/trip", json=body))
    await desk.chain(MANAGER | {"can_adjust": True}, key="trip")
    delhi = await trip(desk, "Delhi", bill=await upload(desk.module))
    page = await browse()
    inbox, bell = page.locator("ntf-inbox"), page.locator("ntf-bell")
    comment = inbox.get_by_label("Comment")

    def button(name):
        return inbox.get_by_role("button", name=name)

    # Until an admin lists the site, it says that something is wrong.
    await page.goto(portal)
    await expect(inbox.get_by_role("alert")).to_contain_text("cannot be reached")
    ada, settings = await surf("ada"), "/console/admin/settings"
    refused = await ada.submit(settings, {"embed.origins": f"{portal}/inbox"}, on=settings)
    assert f"list all of {portal}" in refused.text
    assert (await ada.submit(settings, {"embed.origins": f"{portal}/\r\n"}, on=settings)).is_success
    await page.reload()
    await page.evaluate("addEventListener('ntf-decided', (event) => window.decided = event.detail)")
    await expect(button("Eve · Delhi")).to_be_visible()
    goa = await trip(desk, "Goa")
    await expect(button("Eve · Goa")).to_be_visible()
    await expect(bell.get_by_role("button", name="Notifications: 2 unread")).to_be_visible()

    # A decision is refused without its comment, and outlives the token that it began with.
    await button("Eve · Delhi").press("Enter")
    await expect(inbox.get_by_role("heading", name="Delhi")).to_be_focused()
    await expect(inbox.locator(".facts")).to_contain_text(f"Purpose of the trip {MARKUP}")
    await expect(button("Approve")).to_have_css("background-color", "rgb(11, 107, 93)")
    await expect(inbox.locator(".file img")).not_to_have_js_property("naturalWidth", 0)
    await button("Reject").click()
    await expect(comment).to_have_attribute("aria-invalid", "true")
    await check(page, "embed-task")
    await inbox.get_by_label("1. Train").fill("3000")
    await inbox.get_by_label("1. Train").press("Enter")
    await comment.fill("Second class")
    async with org.tx() as tx:
        await tokens.revoke_all_of(tx, ["max"])
    await button("Approve").click()
    await expect(inbox.get_by_role("status")).to_have_text("You approved “Delhi”.")
    decided = await desk.get(delhi)
    [approval] = [entry for entry in decided["timeline"] if entry["kind"] == "APPROVED"]
    assert (decided["approved_amount"], approval["comment"]) == (3000, "Second class")
    assert (await page.evaluate("decided"))["instanceId"] == delhi["id"]

    # The bell opens its task in the inbox. An edit closes that task, and the comment is kept.
    await bell.get_by_role("button", name="Notifications: 1 unread").click()
    await check(page, "embed-bell")
    await bell.get_by_role("link").press("Escape")
    await expect(bell.locator("[part=button]")).to_be_focused()
    await page.keyboard.press("Enter")
    await bell.get_by_role("link").click()
    await comment.fill("Why Goa?")
    await expect(bell.get_by_role("button", name="Notifications: 0 unread")).to_be_visible()
    edit = {"context": goa["context"] | {"why": "A conference"}}
    ok(await desk.module.post(f"/instances/{goa['id']}/edit", json=edit))
    await expect(inbox).to_contain_text("The request has been changed since")
    await expect(inbox.locator("[data-unsent]")).to_contain_text("Why Goa?")
    await check(page, "embed-stale")
    await button("Go to the task that is open now").click()
    await expect(comment).to_have_value("Why Goa?")

    # With no connection the form stays. Sent again too late, it says that nothing was saved.
    await page.route("**/embed/views/**", lambda route: route.abort())
    await button("Send back").click()
    await expect(inbox.get_by_role("alert")).to_contain_text("may or may not have been saved")
    await page.unroute("**/embed/views/**")
    await page.route(
        "**/embed/views/**",
        lambda route: route.abort() if route.request.method == "GET" else route.continue_(),
    )
    ok(await desk.module.post(f"/instances/{goa['id']}/withdraw", json={}))
    await button("Send back").click()
    await expect(inbox.locator(".note.warn")).to_contain_text("Your decision was not saved.")
    await page.unroute("**/embed/views/**")

    # A question on his own request is answered here too.
    await desk.start("max", title="Holi")
    [task] = await desk.inbox("dana")
    ok(await desk.call("dana", "POST", f"/tasks/{task['id']}/ask", {"text": "Who covers?"}))
    await button("Inbox").click()
    await expect(button("Dana · Holi")).to_be_visible()
    await bell.locator("[part=button]").click()
    await bell.get_by_role("link", name="Question from Dana").click()
    await inbox.get_by_label("Your answer").fill("Pia does")
    await check(page, "embed-question")
    await button("Send the answer").click()
    await expect(inbox.get_by_role("status")).to_have_text("Your answer is sent.")
    await expect(inbox).to_contain_text("Nothing is waiting for you")

    # Another person's token starts afresh, in their own language.
    pia = await desk.api("pia")
    ok(await pia.patch("/profile", json={"locale": "hi"}))
    token = pia.headers["Authorization"].removeprefix("Bearer ")
    await inbox.evaluate("(element, token) => element.token = token", token)
    await expect(inbox.get_by_role("heading", name="इनबॉक्स")).to_be_visible()
    await expect(inbox).not_to_contain_text("Your answer is sent.")


async def test_a_notices_action_reaches_its_module(idle_org):
    payroll, eve = notices.Desk(idle_org, await idle_org.service()), await idle_org.person("eve")
    await payroll.declare(actions=[{"key": "ack", "label": "Got it", "operation": "acknowledge"}])
    await payroll.submit()
    await idle_org.drain("notification")
    eve.base_url = "http://127.0.0.1/embed/views"
    listed = (await eve.get("/notices")).text
    assert 'data-unread="1"' in listed
    used = await eve.post(re.search(r'data-post="(\S+/actions/ack)"', listed)[1], json={})
    assert 'data-said="Done. It has been passed on." data-unread="0"' in used.text


async def test_a_view_needs_a_persons_token_and_takes_no_cookie(desk, surf):
    started = await desk.start()
    path = f"http://127.0.0.1/embed/views/tasks/{started['tasks'][0]['id']}"
    approve = {"decision": "approve"}
    max, eve, pia = [await desk.api(person) for person in ("max", "eve", "pia")]
    answers = [
        await (await surf("max")).post(path, json=approve),
        await desk.module.post(path, json=approve),
        await eve.post(path, json=approve),
        await pia.get(path),
        await max.post(path, json=approve, headers={"Ntf-Viewer": "whoever-opened-it"}),
        await max.post(path, json=["approve"]),
    ]
    assert [answer.status_code for answer in answers] == [401, 403, 403, 404, 409, 422]
    assert (await desk.get(started))["status"] == "RUNNING"


async def test_an_inbox_of_one_type_lists_only_its_questions(desk):
    [task] = (await desk.start())["tasks"]
    ok(await desk.call("max", "POST", f"/tasks/{task['id']}/ask", {"text": "Who covers?"}))
    eve = await desk.api("eve")
    for type, listed in [("", True), ("leave", True), ("claim", False)]:
        inbox = await eve.get(f"http://127.0.0.1/embed/views/tasks?request_type={type}")
        assert (inbox.status_code, "Who covers?" in inbox.text) == (200, listed)


async def test_a_saved_decision_is_never_shown_as_refused(desk, monkeypatch):
    async def away(*_):
        raise Unavailable("PostgreSQL is busy. Try again.")

    started, max = await desk.start(), await desk.api("max")
    monkeypatch.setattr(views, "list_tasks", away)
    path = f"http://127.0.0.1/embed/views/tasks/{started['tasks'][0]['id']}"
    answer = await max.post(path, json={"decision": "approve"})

    # To the element this means that it may have been saved.
    assert (answer.status_code, answer.json()["code"]) == (503, "unavailable")
    assert (await desk.get(started))["status"] == "APPROVED"


async def test_a_browser_keeps_the_script_until_it_changes(idle_app):
    transport = httpx.ASGITransport(idle_app)
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        first = await client.get("/embed/ntf.js")
        again = await client.get("/embed/ntf.js", headers={"If-None-Match": first.headers["etag"]})
    assert (first.status_code, again.status_code) == (200, 304)
