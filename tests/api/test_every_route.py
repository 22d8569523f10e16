"""Walks the route table, so a new route is tried without anyone remembering to."""

import re
from pprint import pformat

from api.app import PREFIX
from ntf.access.permissions import SERVICE_ROLES
from tests.support import notices
from tests.support.desk import MANAGER, named, ok
from tests.support.files import upload
from tests.support.org import Org

# What any active person may call. Each acts on, or lists, only what is theirs.
PERSONAL = re.compile(
    r"GET /(instances|tasks|questions|delegations|devices|phone|profile|preferences.*)"
    r"|GET /(me|colleagues)"
    r"|GET /(notifications|notifications/stream)"
    r"|GET /(request-types|notice-types|event-types).*"
    r"|POST /(tasks/bulk|delegations|devices|phone/.*|notifications/read-all)"
    r"|PUT /(preferences|phone/whatsapp)"
    r"|PATCH /profile|POST /attachments"
)
# All that the role `auditor` adds. A preview changes nothing.
AUDITED = re.compile(
    r"GET /(instances|delegations|workflows|request-types|reports|audit|roles|attachments).*"
    r"|GET /(tasks/{task_id}|questions/{.*|proposals.*)"
    r"|POST /workflows/{key}/preview"
)
# Keys that each tenant chooses for itself, so that writing one makes the caller's own.
CREATES = re.compile(
    r"PUT /(people|person-fields|departments|projects|calendars|request-types|workflows)/{\w+}"
    r"|POST /workflows/{key}/versions"
)
# Notice types and the channels' names are the same for every tenant.
SHARED = re.compile(r"\w+ /(notice-types/|channels/{)")


def body_for(furnished, path, operation, document):
    """A valid body, so that a refusal is never just for the input."""
    if "application/json" not in operation.get("requestBody", {}).get("content", ()):
        return None
    type, wording = furnished.ids["notice-types"], notices.definition()
    values = wording | {
        **dict.fromkeys(["comment", "subject", "title", "body", "repeat_key", "id", "token"], "x"),
        **dict.fromkeys(["requester", "person"], "eve"),
        **dict.fromkeys(["to", "delegate"], "dana"),
        **dict.fromkeys(["type", "notice_type", "event_type"], type),
        **dict.fromkeys(["starts_on", "ends_on"], "2999-01-01"),
        "text": "x",
        "request_type": "private",
        "steps": [MANAGER],
        "timezone": "UTC",
        "audience": {"people": ["eve"]},
        "recipients": [{"person": "eve"}],
        "url": furnished.hook_url,
        "event_types": ["x"],
        "issuer": furnished.hook_url,
        "client_id": "x",
        "action": "APPROVE",
        "when": "BEFORE",
        "task_ids": [furnished.ids["tasks"]],
        "code": "123456",
        "opt_in": True,
        "roles": [],
    }
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    schema = document["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)
    body = {name: values[name] for name in schema.get("required", ())}
    if path.endswith(("/reject", "/send-back")):
        body["comment"] = "x"
    if path.endswith("/edit"):
        body["context"] = {"days": 3}
    if path.startswith("/person-fields"):
        body["type"] = "TEXT"
    if path == "/webhooks/{id}/replay":
        body["delivery_id"] = furnished.ids["deliveries"]
    return body | ({"request_type": "private"} if path == "/workflows" else {})


async def call(client, furnished, method, path, operation):
    body = body_for(furnished, path, operation, furnished.org.app.openapi())
    query = {"person_id": "eve"} if path == "/deliveries/omissions" else None
    address = path.format(**furnished.parameters(path))
    return await client.request(method, address, params=query, json=body)


def test_only_probes_and_signed_callbacks_take_no_token(idle_app):
    paths = idle_app.openapi()["paths"]
    open_to_all = {p for p, ops in paths.items() for op in ops.values() if "security" not in op}
    callback = PREFIX + "/callbacks/{tenant}/{channel}/{name}"
    assert open_to_all == {"/healthz", "/readyz", "/metrics", callback}


async def test_every_route_refuses_a_revoked_token(idle_furnished, routes):
    org = idle_furnished.org
    ada = await org.person("ada")
    await (await org.person("omar")).put("/people/ada", json={"status": "INACTIVE"})
    answers = {}
    for method, path, operation in routes:
        answers[method, path] = (
            await call(ada, idle_furnished, method, path, operation)
        ).status_code
    assert {route: status for route, status in answers.items() if status != 401} == {}


async def test_every_route_refuses_too_weak_a_role(furnished, routes):
    org, wrong = furnished.org, {}
    callers = {"a colleague": await org.person("pia"), "no role": await org.service("idle", [])}
    for method, path, operation in routes:
        if not PERSONAL.fullmatch(f"{method} {path}"):
            for name, client in callers.items():
                response = await call(client, furnished, method, path, operation)
                if response.status_code not in (403, 404):
                    wrong[name, method, path] = response.status_code, response.text[:200]
    assert not wrong, pformat(wrong)


async def test_an_auditor_reads_the_evidence_and_is_refused_all_else(furnished, routes):
    org, wrong = furnished.org, {}
    ada, ids = await org.person("ada"), furnished.ids
    ok(await ada.put("/people/pia", json={"roles": [{"role": "auditor"}]}))
    ok(await ada.post(f"/instances/{ids['instances']}/watchers", json={"person": ids["watchers"]}))
    callers = {"pia": await org.person("pia"), "a key": await org.service("bi", ["auditor"])}
    for method, path, operation in routes:
        reads = AUDITED.fullmatch(f"{method} {path}")
        for name, client in callers.items():
            if reads or not PERSONAL.fullmatch(f"{method} {path}"):
                response = await call(client, furnished, method, path, operation)
                if response.status_code not in ((200,) if reads else (403, 404)):
                    wrong[name, method, path] = response.status_code, response.text[:200]
    assert not wrong, pformat(wrong)
    for kind in ("instances", "delegations"):
        assert ids[kind] in (await callers["pia"].get(f"/{kind}")).text


async def test_no_route_reaches_another_tenants_things(furnished, routes):
    other, wrong = await Org.create(furnished.org.runtime, furnished.org.app), {}
    # The same people's ids as the owners of the things, and every role.
    callers = [await other.person(person) for person in ("eve", "max", "cleo", "ada")]
    callers.append(await other.service("suite", list(SERVICE_ROLES)))
    theirs = {"private", *(id for id in furnished.ids.values() if len(id) == 36)}
    for method, path, operation in routes:
        route = f"{method} {path}"
        by_id = "{" in path and not CREATES.fullmatch(route) and not SHARED.match(route)
        listing = method == "GET" and "{" not in path and not path.endswith("/stream")
        for client in callers if by_id else callers[::4] if listing else ():
            response = await call(client, furnished, method, path, operation)
            # A shipped notice type has a field of that name.
            text = response.text.replace('"private":{"type":"boolean"}', "")
            leaked = listing and any(f'"{id}"' in text for id in theirs)
            if leaked or not (
                response.status_code in (403, 404) or (listing and response.is_success)
            ):
                wrong[route] = response.status_code, response.text[:200]
    assert not wrong, pformat(wrong)


async def test_the_ids_that_others_are_refused_are_real(furnished, routes):
    org = furnished.org
    owners = [await org.service("hr-suite", list(SERVICE_ROLES)), await org.person("eve")]
    for method, path, operation in routes:
        if method == "GET" and "{" in path:
            answers = [await call(client, furnished, method, path, operation) for client in owners]
            assert any(answer.is_success for answer in answers), path


async def test_no_route_shows_a_private_comment_to_the_requester_or_the_initiator(
    idle_furnished, routes
):
    """Though both are admins, and can give themselves a key with every role."""
    org, ids = idle_furnished.org, idle_furnished.ids
    ada, cleo = await org.person("ada"), await org.person("cleo")
    ok(await ada.put("/workflows/private", json={"steps": [named("max")]}))
    start = {"request_type": "private", "subject": "s", "requester": "omar"}
    request, max_ = ok(await ada.post("/instances", json=start)), await org.person("max")
    file = await upload(max_, name="whisper.png")
    said = {"text": "whisper", "private": True, "attachments": [file]}
    ok(await max_.post(f"/instances/{request['id']}/comments", json=said))
    await org.drain("event")
    ids |= {"instances": request["id"], "tasks": request["tasks"][0]["id"], "attachments": file}

    async def leaks(client):
        reads = [r for r in routes if r[0] == "GET" and not r[1].endswith("/stream")]
        found = {r[1]: await call(client, idle_furnished, *r) for r in reads}
        for path in ("/instances", "/tasks"):
            found[f"{path}?q"] = await client.get(path, params={"q": "whisper"})
        found["csv"] = await client.get("/instances", params={"format": "csv"})
        return {path for path, got in found.items() if "whisper" in f"{got.text} {got.headers}"}

    assert "/instances/{instance_id}" in await leaks(cleo)
    for client in (ada, await org.person("omar"), await org.service("all", list(SERVICE_ROLES))):
        assert await leaks(client) == set()


async def test_a_person_who_was_only_asked_reads_that_request_and_can_only_talk(
    idle_furnished, routes
):
    org, ids = idle_furnished.org, idle_furnished.ids
    asking = {"text": "Why?", "to": "pia"}
    asked = await (await org.person("max")).post(f"/tasks/{ids['tasks']}/ask", json=asking)
    ids["questions"], pia = ok(asked)["id"], await org.person("pia")
    allowed = {
        f"{method} {path}"
        for method, path, operation in routes
        if not PERSONAL.fullmatch(f"{method} {path}")
        and (await call(pia, idle_furnished, method, path, operation)).is_success
    }
    assert {route for route in allowed if not route.startswith("GET")} == {
        "POST /instances/{instance_id}/comments",
        "POST /questions/{question_id}/answer",
    }
    assert "GET /instances/{instance_id}" in allowed
    assert all(re.search(" /(instances|tasks|questions|attachments)/", route) for route in allowed)
