"""Names beside ids, and what any person may learn of themselves and their colleagues."""

import re
from pprint import pformat

from api import mentions
from api.app import PREFIX
from ntf.access.permissions import SERVICE_ROLES
from ntf.errors import Unavailable
from tests.support.desk import Desk, ok
from tests.support.org import MANAGERS, ROLES

CAST = {*MANAGERS, *ROLES}
HOW = "add the field's name to PERSON_FIELDS in api/mentions.py"
SOUNDS_LIKE_A_PERSON = re.compile(
    r"(\w+_)?(by|person|people|actor|author|\w+ee|holder|approver|delegate|sender|asker)s?(_ids?)?"
)
NOT_PEOPLE = {"raised_by", "same_approver"}


def named(*ids):
    return {id: {"name": id.title()} for id in ids}


def unnamed(value, names, place=""):
    """Where someone of the cast is given by id alone. This knows nothing of fields' names."""
    if isinstance(value, str) and value in CAST - set(names):
        yield place
    elif isinstance(value, list):
        for item in value:
            yield from unnamed(item, names, place)
    elif isinstance(value, dict):
        own_record = "name" in value and value.get("id") in CAST
        for key, part in value.items():
            if not (key == "id" and own_record):
                yield from unnamed([key, part], names, f"{place}.{key}")


async def test_every_route_names_whom_it_mentions(furnished, routes):
    org, wrong, naming = furnished.org, {}, set()
    callers = [await org.service("hr-suite", list(SERVICE_ROLES))]
    callers += [await org.person(person) for person in ("max", "eve")]
    for method, path, _ in routes:
        for client in callers if method == "GET" and not path.endswith("/stream") else ():
            response = await client.get(path.format(**furnished.parameters(path)))
            if response.headers.get("content-type") == "application/json":
                names = response.json().get("people", {})
                naming |= {path} if names else set()
                if places := set(unnamed(response.json(), names)):
                    wrong[path] = places
                if response.json().get("items") != []:
                    break
    assert not wrong, f"{HOW}\n{pformat(wrong)}"
    assert naming > {"/instances", "/tasks", "/delegations", "/audit", "/people"}


def test_a_new_field_that_sounds_like_a_person_is_known_as_one(idle_app):
    document = idle_app.openapi()
    fields = {
        field
        for path, operations in document["paths"].items()
        if path.startswith(PREFIX)
        for operation in operations.values()
        for response in operation["responses"].values()
        for content in response.get("content", {}).values()
        for field in mentions._fields(
            content.get("schema", {}), document["components"]["schemas"], set()
        )
    }
    found = set(filter(SOUNDS_LIKE_A_PERSON.fullmatch, fields)) - NOT_PEOPLE
    assert "closed_by" in found
    assert not [field for field in found if not mentions.holds_people(field)], HOW
    assert "people" in document["components"]["schemas"]["InstanceView"]["properties"]


async def test_writes_conflicts_and_contexts_carry_names(org):
    desk = await Desk.open(org)
    context = {"counterpart": "pia", "note": "hana"}
    swap = await desk.start(request_type="shift_swap", context=context)
    assert swap["people"] == named("eve", "pia")
    decided = await desk.decide("pia", swap)
    assert decided["people"] == named("eve", "max", "pia")
    late = await desk.call("pia", "POST", f"/tasks/{swap['tasks'][0]['id']}/approve")
    assert (late.status_code, late.json()["people"]) == (409, named("pia"))
    # Max's task mentions Pia only in its context.
    assert ok(await desk.call("max", "GET", "/tasks"))["people"] == named("eve", "max", "pia")
    assert ok(await desk.call("hana", "GET", "/tasks"))["people"] == {}

    away = {"delegate": "dana", "starts_on": "2999-01-01", "ends_on": "2999-01-01"}
    for _ in range(2):
        keyed = await desk.call(
            "max", "POST", "/delegations", away, headers={"Idempotency-Key": "k"}
        )
        assert ok(keyed)["people"] == named("dana", "max")

    body = {"context": {"days": 9}}
    tried = ok(await desk.call("ada", "POST", "/workflows/leave/dry-run", body))
    assert tried["people"] == len(CAST)
    assert tried["names"] and not list(unnamed(tried, tried["names"]))


async def test_people_in_a_requests_lines_are_named(org):
    desk = await Desk.open(org)
    line = {"properties": {"guest": {"type": "string", "format": "person"}}}
    schema = {"properties": {"lines": {"type": "array", "items": line}}}
    ok(await desk.call("ada", "PUT", "/request-types/device", {"context_schema": schema}))
    lines = [{"guest": "fay", "item": "hugo"}, {}]
    started = await desk.start(request_type="device", context={"lines": lines})
    assert started["people"] == named("eve", "fay", "max")


async def test_names_cost_no_transaction_of_their_own(idle_org, monkeypatch):
    ada, db, opened = await idle_org.person("ada"), idle_org.runtime.db, []
    tenant = db.tenant
    monkeypatch.setattr(db, "tenant", lambda key, **how: opened.append(key) or tenant(key, **how))

    read = ok(await ada.get("/people/eve"))
    saved = ok(await ada.put("/people/eve", json={"manager_id": "pia"}))

    assert (read["people"], saved["people"]) == (named("max"), named("pia"))
    assert opened.count(idle_org.tenant) == 2


async def test_an_answer_stays_true_when_names_cannot_be_read(org, monkeypatch):
    async def away(*_):
        raise Unavailable("PostgreSQL is busy. Try again.")

    desk = await Desk.open(org)
    started = await desk.start()
    await desk.decide("max", started)
    reject = f"/tasks/{started['tasks'][0]['id']}/reject"
    with monkeypatch.context() as patch:
        patch.setattr(mentions, "names_of", away)
        late = await desk.call("max", "POST", reject, {"comment": "No"})
        change = await desk.call("ada", "PUT", "/people/eve", {"manager_id": "pia"})

    assert (late.status_code, "people" in late.json()) == (409, False)
    assert change.status_code == 503
    assert ok(await desk.call("ada", "GET", "/people/eve"))["manager_id"] == "max"


async def test_me_counts_what_waits(org):
    desk = await Desk.open(org)
    await desk.start()
    me = ok(await desk.call("max", "GET", "/me"))
    assert me.pop("unread_notices") in (0, 1)  # The notice follows the task.
    about = {"id": "max", "name": "Max", "locale": None, "timezone": "UTC"}
    assert me == about | {"permissions": [], "open_tasks": 1}
    assert "ntf.tenant.manage" in ok(await desk.call("ada", "GET", "/me"))["permissions"]
    assert (await desk.module.get("/me")).json()["code"] == "person_required"


async def test_colleagues_are_active_people_best_match_first(idle_org):
    eve, ada = await idle_org.person("eve"), await idle_org.person("ada")
    ok(await ada.put("/people/hana", json={"status": "INACTIVE"}))
    found, query = [], {"q": "A", "limit": 2, "cursor": ""}
    while query["cursor"] is not None:
        page = ok(await eve.get("/colleagues", params=query))
        found += page["items"]
        query["cursor"] = page["next_cursor"]
    assert [one["id"] for one in found] == ["ada", "dana", "fay", "max", "omar", "pia"]
    assert found[0] == {"id": "ada", "name": "Ada", "department": "office"}
    assert ok(await eve.get("/colleagues", params={"q": "%"}))["items"] == []
    assert (await eve.get("/colleagues", params={"cursor": "nobody"})).status_code == 422


async def test_an_admin_lists_tokens_and_a_host_signs_its_user_out(idle_org):
    ada, host = await idle_org.person("ada"), await idle_org.service("host", ["identity"])
    issued = ok(await host.post("/tokens", json={"person": "eve"}))
    listed = await ada.get("/tokens", params={"person": "eve"})
    assert [token["id"] for token in ok(listed)["items"]] == [issued["id"]]
    assert ok(listed)["people"] == named("eve")
    assert issued["token"] not in listed.text
    first = ok(await ada.get("/tokens", params={"limit": 1}))
    rest = ok(await ada.get("/tokens", params={"cursor": first["next_cursor"]}))["items"]
    assert [token["service"] or token["person"] for token in rest] == ["host", "eve"]

    assert (await host.delete(f"/tokens/{rest[0]['id']}")).status_code == 404
    assert (await host.delete(f"/tokens/{issued['id']}")).status_code == 204
    assert (await idle_org.http(issued["token"]).get("/me")).status_code == 401
    assert (await ada.delete(f"/tokens/{rest[0]['id']}")).status_code == 204
    assert (await host.post("/tokens", json={"person": "eve"})).status_code == 401
