"""`ETag`, `If-Match`, and fields that stay when omitted, on every route that changes a thing."""

import asyncio
import re

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from api.app import PREFIX
from ntf.directory.hours.calendars import put_calendar
from ntf.directory.hours.working_time import Calendar
from ntf.directory.models import PersonChange
from ntf.directory.people import put_person
from ntf.directory.settings import patch_settings
from ntf.values import Patch
from tests.api.conftest import all_roles
from tests.api.test_every_route import body_for
from tests.support.desk import ok
from tests.support.waiting import eventually

# Nothing in these is ever edited, so there is no newer change for a caller to undo.
NEVER_EDITED = re.compile(
    r"DELETE /(devices|tokens|channels/suppressions|instances/.*/watchers)/"
    r"|(PUT|DELETE) /settings/logo"
)
# An omitted field of these takes its default. Any other body must be a Patch.
REPLACED_WHOLE = {
    "Calendar", "Chain", "DelegationInput", "NewSubscription", "NoticeTypeBody", "OptIn",
    "Override", "Preferences", "ProviderChange", "GroupRoles", "ScimSettings",
}  # fmt: skip


def takes_if_match(operation):
    return any(parameter["name"] == "If-Match" for parameter in operation.get("parameters", ()))


def test_every_route_that_changes_a_thing_documents_if_match(routes):
    reads = {path: operation for method, path, operation in routes if method == "GET"}
    for method, path, operation in routes:
        if method in ("PUT", "PATCH", "DELETE") and not NEVER_EDITED.match(f"{method} {path}"):
            assert takes_if_match(operation), (method, path)
            assert "412" in operation["responses"]
            if path in reads and path != "/templates":
                assert "ETag" in reads[path]["responses"]["200"]["headers"], path


async def test_every_route_that_takes_if_match_obeys_it(idle_furnished, routes):
    org, tried = idle_furnished.org, 0
    suite, max = await all_roles(org), await org.person("max")
    read_at = {"/templates": "/templates/{type}/{locale}", "/phone/whatsapp": "/phone"}
    for method, path, operation in sorted(routes, key=lambda route: route[0] == "DELETE"):
        if not takes_if_match(operation) or path == "/settings/oidc":  # It needs a provider.
            continue
        client = max if path.startswith(("/preferences", "/phone", "/profile")) else suite
        body = body_for(idle_furnished, path, operation, org.app.openapi())
        if path.startswith("/instances"):
            body = {"actor": "eve", "context": {"days": 3}}
        source = read_at.get(path) or (path.rpartition("/")[0] if method == "POST" else path)
        url, source = (p.format(**idle_furnished.parameters(p)) for p in (path, source))
        etag = (await client.get(source)).headers["ETag"]

        stale = await client.request(method, url, json=body, headers={"If-Match": '"old"'})
        assert (stale.status_code, stale.json()["code"]) == (412, "precondition_failed"), path
        current = await client.request(method, url, json=body, headers={"If-Match": etag})
        assert current.status_code != 412, path
        if current.status_code == 200:
            assert current.headers["ETag"] == (await client.get(source)).headers["ETag"], path
        tried += 1
    assert tried > 20


async def test_an_etag_is_understood_as_proxies_and_clients_pass_it_on(idle_org):
    ada = await idle_org.person("ada")
    etag = (await ada.get("/people/eve")).headers["ETag"]

    async def status(offered, person="eve"):
        return (
            await ada.put(f"/people/{person}", json={}, headers={"If-Match": offered})
        ).status_code

    for offered in (etag, f"W/{etag}", etag.strip('"'), f'"old", {etag}', "*"):
        assert await status(offered) == 200, offered
    assert [await status(""), await status("*", "nobody")] == [412, 412]
    ok(await ada.put("/people/eve", json={"status": "INACTIVE"}))
    assert await status(etag) == 412


@pytest.mark.parametrize(
    ("method", "path", "body", "write"),
    [
        ("PUT", "/people/eve", {}, (put_person, "eve", PersonChange(name="Evie"))),
        ("PATCH", "/settings", {}, (patch_settings, {"digest.hour": 4})),
        ("PUT", "/calendars/Pune", {"timezone": "UTC"},
         (put_calendar, "Pune", Calendar(timezone="Asia/Kolkata"))),
    ],
)  # fmt: skip
async def test_a_write_that_is_under_way_is_waited_for(idle_org, method, path, body, write):
    ada, (operation, *arguments) = await idle_org.person("ada"), write
    etag = (await ada.request(method, path, json=body)).headers["ETag"]
    waiting = sa.text(
        "SELECT count(*) FROM pg_locks WHERE NOT granted"
        " AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    )
    async with idle_org.tx() as tx:
        await operation(tx, idle_org.caller("ada"), *arguments)
        late = asyncio.create_task(ada.request(method, path, json=body, headers={"If-Match": etag}))
        await eventually(lambda: tx.scalar(waiting))
    assert (await late).status_code == 412


def test_a_field_that_stays_when_omitted_declares_no_default(idle_app):
    schemas, patches = idle_app.openapi()["components"]["schemas"], set()
    for route in iter_route_contexts(idle_app.routes):
        if route.path and route.path.startswith(PREFIX) and route.methods & {"PUT", "PATCH"}:
            for body in (field.field_info.annotation for field in route.dependant.body_params):
                if hasattr(body, "model_fields") and body.__name__ not in REPLACED_WHOLE:
                    assert issubclass(body, Patch), route.path
                    patches.add(body.__name__)
    assert {"PersonChange", "ChannelInput", "RequestTypeInput", "EndpointChange"} <= patches
    for name in patches:
        assert [f for f, s in schemas[name]["properties"].items() if "default" in s] == [], name
