"""Follows every link and submits every form wrongly, so a new screen is tried by itself."""

import re
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from pprint import pformat
from urllib.parse import parse_qs, urlsplit

import pytest

from api.console import admin
from api.console.app import ROUTERS
from api.console.templating import environment
from ntf.access.permissions import Permission
from ntf.approvals.proposals.changes import Publish
from ntf.approvals.proposals.gate import propose_if_needed
from ntf.directory.tables import grants
from ntf.tenant_settings import TenantSettings
from tests.support.desk import HR, MANAGER, ok
from tests.support.scim import Provider

LANGUAGES = ("en", "hi")
# An empty form is sometimes a right one, and then changes what the others would find.
MISTAKES = [("too much", "hi"), ("nonsense", "en"), ("nonsense", "hi"), ("nothing", "en")]
JARGON = re.compile(
    r"""
    ` | %\(\w+\)
    | (?<![\w@/.-])(ntf\.)?[A-Za-z]+(_[A-Za-z0-9]+)+\b(?![@/])  # a key or a code
    | \b(context|steps|settings|providers)\.\w                  # a path
    | \s--[a-z] | \^\[ | \\[dSw]                                # a flag or a pattern
    | \b(exclusive|min|max|additional|multiple)[A-Z]            # jsonschema
    | \b(Input|String|Tuple|List|Value|Dictionary)\ should      # pydantic
    | Field\ required | Value\ error | -after\[ | at\ line\ \d+\ column
    | valid\ CEL | expected\ .*found                            # CEL and Liquid
    """,
    re.VERBOSE,
)
ENGLISH = re.compile(r"\b[A-Za-z][a-z]* [a-z]+ [a-z]+\b")
# The reader has to find this name in Microsoft's own screens.
FOREIGN_NAMES = re.compile("xms_edov")
# One address of these routes does not stand for the others.
DIFFERENT_EACH_TIME = ("/channels/", "/reports/", "/units/")
# The inbox is refused for having no task ticked.
WITHOUT_A_FIELD_TO_MARK = {"/console/tasks"}
ONLY_FROM_AN_EMAIL = {"sign_in/confirm.html"}


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Should a form take nonsense for a provider's address, nothing is looked up or sent."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            raise socket.gaierror(socket.EAI_NONAME, host)
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
async def furnished(desk, receiver):
    """Omar may do everything, and has one of each thing that comes with a form."""

    async def call(method, path, body):
        return ok(await desk.call("omar", method, path, body))

    async with desk.org.tx() as tx:
        await tx.execute(grants.insert(), {"person_id": "omar", "role": "hr_admin"})
    day = str(datetime.now(UTC).date() + timedelta(days=10))
    await call("PUT", "/calendars/Pune", {"timezone": "UTC"})
    await call("PUT", "/people/omar", {"phone": "+919876543210"})
    await call("PUT", "/people/eve", {"manager_id": "omar"})
    # The list's first type, with a request that is left on an earlier version.
    await desk.start("eve", "regularization")
    await call("PUT", "/workflows/regularization", {"steps": [MANAGER, HR | {"name": "HR"}]})
    await call("POST", "/workflows/leave/versions", {"steps": [MANAGER, HR]})
    await call("POST", "/delegations", {"delegate": "dana", "starts_on": day, "ends_on": day})
    await call("POST", "/webhooks", {"url": receiver.url, "event_types": ["a.*"]})
    await desk.start("eve")
    task = (await desk.start("omar"))["tasks"][0]
    ok(await desk.call(task["assignee"], "POST", f"/tasks/{task['id']}/ask", {"text": "Why?"}))
    async with desk.org.tx() as tx:  # The setting is on for this call alone, so forms act at once.
        guarded = replace(tx, settings=TenantSettings(publishing_second_admin=True))
        change = Publish(request_type="leave", chain={"steps": [HR]})
        await propose_if_needed(guarded, desk.org.caller("ada"), change)
    await (await Provider.of(desk.org)).group("HR")


def screen_of(url):
    path, query = urlsplit(url).path.removeprefix("/console"), parse_qs(urlsplit(url).query)
    routes = (route for router in (*ROUTERS, *admin.ROUTERS) for route in router.routes)
    route = next(route.path for route in routes if route.path_regex.match(path))
    return path if any(part in path for part in DIFFERENT_EACH_TIME) else route, *sorted(query)


def faults_in(texts, language):
    for text in texts:
        jargon = JARGON.search(FOREIGN_NAMES.sub("", text)) or any(p in text for p in Permission)
        if jargon or (language != "en" and ENGLISH.search(text)):
            yield text[:200]


async def follow_every_link(page, start, faults):
    """The forms that were found, each as its page, its place there and its action."""
    await page.goto(start)
    await page.evaluate(Path(__file__).with_name("wrongly.js").read_text().partition("\n")[2])
    waiting, seen, forms = [start], set(), {}
    for url in waiting:
        if "format=" in url or "/oidc" in url or screen_of(url) in seen:
            continue
        seen.add(screen_of(url))
        for language in LANGUAGES:
            found = await page.evaluate("given => visit(...given)", [url, language])
            assert found["status"] == 200, url
            faults |= dict.fromkeys(faults_in(found["texts"], language), url)
        waiting += found["links"]
        for index, action in enumerate(found["forms"]):
            forms.setdefault(screen_of(action), (url, index, action))
    return forms.values()


async def submit_wrongly(page, forms, faults):
    """The actions of the forms that refused something."""
    refused = set()
    for (mistake, language), (url, index, action) in product(MISTAKES, forms):
        given, where = [url, index, mistake, language], f"{action} with {mistake}"
        answer = await page.evaluate("given => submitWrongly(...given)", given)
        assert answer["status"] < 500, where
        faults |= dict.fromkeys(faults_in(answer["texts"], language), where)
        if answer["status"] == 422:
            refused.add(action)
            if answer["lost"] and language == "en":
                faults[f"{action} forgets {answer['lost']}"] = where
            if not answer["marked"] and action not in WITHOUT_A_FIELD_TO_MARK:
                faults[f"{action} marks no field"] = where
    return refused


@pytest.mark.timeout(600)
async def test_no_screen_and_no_mistake_shows_jargon_or_loses_what_was_typed(
    browse, org, furnished
):
    jinja, faults, refused = environment("hi"), {}, set()
    jinja.cache.clear()
    for person, start in [("omar", "tasks"), (None, f"sign-in?tenant={org.tenant}")]:
        page = await browse(person)
        forms = await follow_every_link(page, f"/console/{start}", faults)
        refused |= await submit_wrongly(page, forms, faults)

    assert not faults, pformat(faults, width=200)
    assert len(refused) > 30
    drawn = {name for _, name in jinja.cache}
    sources = {name: jinja.loader.get_source(jinja, name)[0] for name in jinja.list_templates()}
    with_forms = {name for name, source in sources.items() if "forms.form(" in source}
    assert with_forms - drawn == ONLY_FROM_AN_EMAIL, "link to it, or furnish what it needs"


@pytest.mark.parametrize(
    "text",
    [
        "Tuple should have at least 1 item",
        "breaks the rule exclusiveMinimum: 0",
        "String should match pattern '^[a-z]+$'",
        "remind_after_hours must be less",
        "Name it with --map name=HEADER",
        "This needs the permission ntf.tenant.manage.",
        "The condition `days > 5` is false",
    ],
)
def test_jargon_is_recognised(text):
    assert list(faults_in([text], "en")) == [text]
