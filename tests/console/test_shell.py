import re
import uuid

from api.console import admin
from api.console.app import ROUTERS
from ntf.directory.tables import people
from tests.console.support import text_of

OPEN_TO_GUESTS = re.compile("/console/(sign-in|brand|decide|answer|attachments/by-link)/")
# A script posts to these, and shows their answer inside its page.
UPLOADS = ("/attachments", "/attachments/by-link/{token}")


def addresses(method):
    """Every route of the console, with made-up values in its path."""
    routes = [route for router in (*ROUTERS, *admin.ROUTERS) for route in router.routes]
    pages = [route for route in routes if method == "GET" or route.path not in UPLOADS]
    paths = [f"/console{route.path}" for route in pages if method in route.methods]
    return [re.sub(r"{.*?}", str(uuid.uuid4()), path) for path in paths]


async def test_no_post_is_taken_without_the_token_of_the_posters_own_session(surf):
    ada, other = await surf("ada"), await surf("ada")
    foreign = re.search(r'name="_csrf" value="(\w+)"', (await other.get("/console/tasks")).text)[1]
    assert len(addresses("POST")) > 20
    for path in addresses("POST"):
        answer = await ada.post(path, data={"_csrf": foreign})
        assert (answer.status_code, "out of date" in answer.text) == (403, True), path
    assert (await ada.post("/console/sign-out")).status_code == 403


async def test_every_page_but_sign_in_and_signed_links_asks_a_guest_to_sign_in(surf):
    guest = await surf()
    for method in ("GET", "POST"):
        for path in addresses(method):
            if not OPEN_TO_GUESTS.match(f"{path}/"):
                answer = await guest.request(method, path, follow_redirects=False)
                assert answer.headers["location"].startswith("/console/sign-in?next="), path


async def test_an_upload_needs_a_session_and_its_token_or_else_a_signed_link(surf):
    guest, ada, file = await surf(), await surf("ada"), {"file": ("bill.txt", b"bill")}
    await ada.get("/console/tasks")
    for client, path, status in [(guest, "", 401), (ada, "", 403), (ada, "/by-link/made-up", 401)]:
        headers = {"X-CSRF-Token": "another"}
        answer = await client.post(f"/console/attachments{path}", files=file, headers=headers)
        assert answer.status_code == status, path
    assert (await guest.get("/console/attachments/by-link/made-up")).status_code == 404


async def test_nonsense_in_any_form_or_address_is_answered_with_a_page(surf, desk):
    leave, client = await desk.start(), await surf("max")
    names = "decision comment task_ids[] delegate starts_on channels.EMAIL categories.x digest_hour"
    names += " tenant email token code key issuer _ticked _subject context.days requester _back"
    own = [f"/console/requests/{leave['id']}/edit", "/console/requests/new/leave"]
    posts = [path for path in addresses("POST") if "/admin" not in path and "sign-out" not in path]
    for path in [*posts, *own, f"/console/tasks/{leave['tasks'][0]['id']}"]:
        answer = await client.submit(path, dict.fromkeys(names.split(), "\0é/"))
        assert answer.status_code < 500, path
        assert answer.headers["content-type"].startswith("text/html"), path
    for path in [
        "tasks/nonsense",
        "tasks?cursor=x",
        "tasks?older_than_hours=nan",
        "requests?created_after=0001-01-01T00:00:00Z",
        "requests/new/%00",
        "people?q=%00",
        "sign-in?tenant=%00",
        "sign-in/confirm?tenant=x&code=%ff",
        "decide/%ff.%00",
        "static/%00",
        "static/../app.py",
    ]:
        answer = await client.get(f"/console/{path}")
        assert 400 <= answer.status_code < 500, path
        assert "<h1>" in answer.text


async def test_pages_allow_no_inline_code_no_framing_and_no_caching(surf):
    client = await surf("max")
    for path in ("/console/tasks", "/console/nothing"):
        headers = (await client.get(path)).headers
        policy = headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert headers["cache-control"] == "no-store"


def test_the_console_is_no_part_of_the_api_document(app):
    assert not [path for path in app.openapi()["paths"] if path == "/" or "console" in path]


async def test_the_language_is_the_persons_own_else_the_browsers_else_english(surf, org):
    client = await surf("max")

    async def heading(accepted):
        page = await client.get("/console/tasks", headers={"Accept-Language": accepted})
        return text_of(page).split()[0]

    assert await heading("xx, *;q=0.1") == "Inbox"
    assert await heading("fr-FR, hi-IN;q=0.8") == "इनबॉक्स"
    async with org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "max").values(locale="en_IN"))
    assert await heading("hi") == "Inbox"
