"""Requests in the forms that Entra ID and Okta send."""

import re
from pathlib import Path

import pytest

from tests.erasure.test_erasure import traces
from tests.support.desk import ok
from tests.support.scim import ENTERPRISE, GROUP, USER, op, refusal, user

DOCS = (Path(__file__).parents[2] / "docs/how-to/scim.md").read_text()
MANAGER = f"{ENTERPRISE}:manager"
WORK_MAIL = 'emails[type eq "work"].value'


async def test_entra_creates_a_user_and_reads_back_what_it_sent(idp):
    sent = {
        "schemas": [USER, ENTERPRISE, "urn:ietf:params:scim:schemas:extension:Custom:2.0:User"],
        "externalId": "0a21f0f2",
        "userName": "Ravi.Rao@corp.local",
        "active": True,
        "emails": [{"primary": True, "type": "work", "value": "Ravi.Rao@Corp.local"}],
        "phoneNumbers": [{"type": "mobile", "value": "+91 98765 43210"}],
        "name": {"familyName": "Rao", "givenName": "Ravi"},
        "preferredLanguage": "hi-IN",
        "meta": {"resourceType": "User"},
        "roles": [],
        "department": None,
        "manager": None,
    }
    response = await idp.http.post("/Users", json=sent)

    made = response.json()
    assert (response.status_code, response.headers["location"]) == (201, made["meta"]["location"])
    for name in ("externalId", "userName", "emails", "phoneNumbers", "name", "active"):
        assert ok(await idp.http.get(f"/Users/{made['id']}"))[name] == sent[name]
    person = await idp.person("0a21f0f2")
    assert [person[name] for name in ("name", "email", "phone", "locale")] == [
        *("Ravi Rao", "Ravi.Rao@Corp.local", "+919876543210", "hi_IN")
    ]


async def test_the_example_in_the_docs_works(idp):
    body = re.search(r"-d '(.*?)'", DOCS, re.DOTALL)[1]
    ok(await idp.http.post("/Users", content=body))
    assert await idp.pending() == [("E17", "manager_id", "E3", "NOBODY")]


async def test_each_way_to_deactivate_works_and_the_user_is_still_listed(idp):
    id = await idp.add("ravi")
    for operation in [
        op("Replace", "active", "False"),
        op("Replace", "active", False),
        op("replace", None, {"active": False}),
        None,
    ]:
        if operation:
            answer = await idp.patch(id, operation)
        else:
            answer = await idp.http.put(
                f"/Users/{id}", json=user("ravi", active=False) | {"id": id}
            )
        assert ok(answer)["active"] is False
        assert (await idp.person("ravi"))["status"] == "INACTIVE"
        assert await idp.find('userName eq "ravi@corp.example"') == [id]
        ok(await idp.patch(id, op("Replace", "active", "True")))
        assert (await idp.person("ravi"))["status"] == "ACTIVE"


async def test_each_form_of_manager_is_linked_and_returned_as_an_object(idp):
    id, boss = await idp.add("ravi"), await idp.add("boss")
    forms = [
        (op("Add", MANAGER, boss), op("Remove", MANAGER)),
        (op("Add", "manager", [{"$ref": f"../{boss}", "value": boss}]), op("Remove", "manager")),
        (op("Replace", MANAGER, {"value": boss}), op("Replace", MANAGER, "")),
        (op("replace", None, {MANAGER: boss}), op("Remove", "manager", [{"value": boss}])),
        (op("add", None, {ENTERPRISE: {"manager": boss}}), op("Add", MANAGER, "")),
        (op("add", f"{MANAGER}.value", boss), op("replace", None, {MANAGER: None})),
    ]
    for setting, clearing in forms:
        assert ok(await idp.patch(id, setting))[ENTERPRISE]["manager"] == {"value": boss}
        assert (await idp.person("ravi"))["manager_id"] == "boss"
        assert "manager" not in ok(await idp.patch(id, clearing))[ENTERPRISE]
        assert (await idp.person("ravi"))["manager_id"] is None


@pytest.mark.parametrize("flagged", [False, True], ids=["plain", "aadOptscim062020"])
async def test_entra_patches_attributes_that_the_user_did_not_have(idp, flagged):
    id = await idp.add("ravi", displayName=None)
    values = {
        "name.givenName": "Ravi",
        "name.familyName": "Rao",
        WORK_MAIL: "ravi@corp.local",
        f"{ENTERPRISE}:department": "ENG",
        'roles[primary eq "True"].value': "org_owner",
    }
    one_by_one = [op("Add", path, value) for path, value in values.items()]

    ok(await idp.patch(id, *([op("replace", None, values)] if flagged else one_by_one)))

    person = await idp.person("ravi")
    assert [person[name] for name in ("name", "email", "department", "roles")] == [
        *("Ravi Rao", "ravi@corp.local", "eng", [])
    ]


async def test_a_removal_may_repeat_the_value_that_goes(idp):
    work, other = ({"type": type, "value": f"{type}@corp.example"} for type in ("work", "other"))
    id = await idp.add("ravi", {"department": "eng"}, emails=[work, other])

    removals = op("Remove", "department", "eng"), op("Remove", WORK_MAIL, work["value"])
    ok(await idp.patch(id, *removals))

    person = await idp.person("ravi")
    assert (person["department"], person["email"]) == (None, other["value"])


async def test_the_filters_of_both(idp):
    boss = await idp.add("boss")
    emails = [
        {"type": "work", "value": "ravi@corp.local"},
        {"type": "home", "value": "r@x.example"},
    ]
    id = await idp.add("ravi", {"manager": boss}, externalId="X1", emails=emails)
    group = await idp.group("Pay manager ].team", id)

    for filter, expected in {
        'userName eq "RAVI@corp.example"': [id],
        'externalId eq "X1"': [id],
        'externalId eq "x1"': [],
        f'{WORK_MAIL} eq "Ravi@corp.local"': [id],
        f'{WORK_MAIL} eq "r@x.example"': [],
        f'id eq "{id}" and manager eq "{boss}"': [id],
        f'id eq "{id}" and manager eq "{id}"': [],
        'employeeNumber eq "boss" or displayName sw "Rav"': [boss, id],
    }.items():
        assert await idp.find(filter, attributes="id") == expected, filter
    query = {"filter": 'displayName eq "Pay manager ].team"', "excludedAttributes": "members"}
    [found] = ok(await idp.http.get("/Groups", params=query))["Resources"]
    assert (found["id"], "members" in found) == (group, False)
    for member, expected in {id: [group], boss: []}.items():
        filter = f'id eq "{group}" and members eq "{member}"'
        assert await idp.find(filter, "Groups", excludedAttributes="members") == expected


async def test_no_match_is_an_empty_list_and_a_duplicate_is_a_conflict(idp):
    query = {"filter": 'userName eq "nobody"', "aadOptscim062020": ""}
    empty = ok(await idp.http.get("/Users", params=query))
    assert (empty["totalResults"], empty["Resources"], empty["startIndex"]) == (0, [], 1)

    await idp.add("ravi")
    await idp.group("HR")
    for path, body in [
        ("/Users", user("other", userName="RAVI@corp.example")),
        ("/Users", user("ravi", userName="other@corp.example")),
        ("/Groups", {"schemas": [GROUP], "displayName": "hr"}),
    ]:
        assert refusal(await idp.http.post(path, json=body)) == (409, "uniqueness")


async def test_okta_pages_through_users(idp):
    ids = [await idp.add(f"p{n}") for n in range(3)]
    for start, count in [(1, 100), (2, 1), (3, 2), (4, 100), (1, 0), (10**30, 1)]:
        page = ok(await idp.http.get("/Users", params={"startIndex": start, "count": count}))
        assert [found["id"] for found in page["Resources"]] == ids[start - 1 :][:count]
        assert page["totalResults"] == 3


async def test_oktas_password_is_discarded(idp):
    sent = user("ravi", password="PRIVATE-password", groups=[])
    made = ok(await idp.http.post("/Users", json=sent))
    patched = ok(await idp.patch(made["id"], op("replace", None, {"password": "PRIVATE-other"})))

    assert "password" not in made | patched
    assert traces(idp.org) == {}


async def test_each_way_to_change_members_touches_only_those_named(idp):
    a, b, c = [await idp.add(name) for name in "abc"]
    schemas = [GROUP, "http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group"]
    body = {"schemas": schemas, "externalId": "8aa1", "displayName": "HR", "members": []}
    id = ok(await idp.http.post("/Groups", json=body))["id"]

    for operation, expected in [
        (op("Add", "members", [{"$ref": None, "value": m} for m in (a, b, c)]), [a, b, c]),
        (op("add", "members", [{"value": a, "display": "a@corp.example"}]), [a, b, c]),
        (op("Remove", "members", [{"$ref": None, "value": a}]), [b, c]),
        (op("Remove", "members", []), [b, c]),
        (op("remove", f'members[value eq "{b}"]'), [c]),
        (op("remove", f'members[value eq "{b}"]'), [c]),
        (op("replace", None, {"id": id, "displayName": "People"}), [c]),
        (op("replace", "members", [{"value": a}]), [a]),
        (op("remove", "members"), []),
    ]:
        assert (await idp.patch(id, operation, at="Groups")).status_code == 204
        group = ok(await idp.http.get(f"/Groups/{id}"))
        assert [member["value"] for member in group.get("members", [])] == expected, operation
    assert group["displayName"] == "People"


async def test_bad_input_is_refused_in_scims_form_and_changes_nothing(idp):
    id, group = await idp.add("ravi"), await idp.group("HR")
    rename = op("replace", "displayName", "Renamed")
    refused = [
        *[
            await idp.http.post("/Users", json=body)
            for body in (
                [],
                user("x", userName=None),
                user("x", userName=" "),
                user("x", userName="x" * 5000),
                user("x", title="\0"),
                user("x", emails=[{"value": "not an address"}]),
                user("x", emails=[{"value": "a@b.example"}] * 51),
                user("x", {"manager": ["a", "b"]}),
            )
        ],
        await idp.http.get("/Users", params={"filter": "userName eq"}),
        await idp.http.get("/Users", params={"filter": "not(" * 190 + "id pr" + ")" * 190}),
        await idp.http.get("/Users", params={"filter": 'userName eq "\\u0000"'}),
        await idp.patch(id),
        await idp.patch(id, *[rename] * 201),
        await idp.http.post("/Users", content=b"{"),
        await idp.patch(id, rename, op("replace", "active", "perhaps")),
        await idp.patch(id, rename, op("move", "title", "x")),
        await idp.patch(group, rename, op("add", "members", [{"value": "ravi"}]), at="Groups"),
        await idp.patch(group, rename, op("add", "members", [{"value": group}]), at="Groups"),
        await idp.patch(group, rename, op("remove", "members[value pr]"), at="Groups"),
    ]
    assert [refusal(response)[0] for response in refused] == [400] * len(refused)
    listed = ok(await idp.http.get("/"))["Resources"]
    assert [resource["displayName"] for resource in listed] == ["Ravi", "HR"]
