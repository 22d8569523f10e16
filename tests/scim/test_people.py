"""SCIM users as people: their ids, their managers, their fields, and their leaving."""

import random
from itertools import permutations

import pytest
from scim2_server.routing import ROUTES

from ntf.access.permissions import Caller
from ntf.directory.imports.models import ImportOptions
from ntf.directory.imports.people import import_people
from ntf.directory.scim import mapping
from ntf.directory.scim.mapping import EXTENSION, ScimSettings
from ntf.errors import Invalid
from tests.erasure.test_erasure import traces
from tests.support.desk import Desk, holders, ok
from tests.support.scim import ENTERPRISE, Provider, at_scim, op, refusal, user
from tests.support.waiting import eventually


def mail(address):
    return [{"type": "work", "value": address}]


async def imported(idp, csv):
    async with idp.org.tx() as tx:
        await import_people(tx, Caller.operator(tx.tenant), csv.encode(), ImportOptions())


def test_a_persons_id_is_the_first_that_is_sent_unless_the_tenant_chose():
    named = {"userName": "ravi"}
    external = named | {"externalId": "x1", ENTERPRISE: {"employeeNumber": " "}}
    numbered = external | {ENTERPRISE: {"employeeNumber": "007"}}
    usual, chosen = ScimSettings(), ScimSettings(id_from="externalId")

    assert [mapping.person_id(u, usual) for u in (numbered, external, named)] == [
        "007",
        "x1",
        "ravi",
    ]
    assert mapping.person_id(numbered, chosen) == "x1"
    with pytest.raises(Invalid, match="externalId: is required"):
        mapping.person_id(named, chosen)


def test_text_is_read_as_a_fields_type_unless_it_has_two_meanings():
    assert mapping.value_of("NUMBER", "1.250") == 1.25
    assert mapping.value_of("BOOLEAN", "False") is False
    assert mapping.value_of("DATE", "2026-03-31T00:00:00Z") == "2026-03-31"
    for type, text in [("NUMBER", "1,250"), ("DATE", "01/02/2026"), ("BOOLEAN", "maybe")]:
        with pytest.raises(ValueError, match="must be"):
            mapping.value_of(type, text)


async def test_people_already_here_are_matched_and_keep_what_is_not_sent(idp):
    ok(await idp.owner.put("/people/hana", json={"locale": "hi", "status": "PORTAL"}))
    before = ok(await idp.owner.get("/people"))["items"]

    await idp.add("eve", displayName="Eve")
    await idp.add("MAX", displayName="Max")
    await idp.add("E7", displayName="Hana", userName=idp.org.email("hana").upper(), locale="en-US")
    id = await idp.add("E8", displayName="Ada", emails=mail(idp.org.email("ada")))
    ok(await idp.patch(id, op("replace", "userName", "new"), op("replace", "employeeNumber", "E9")))

    assert ok(await idp.owner.get("/people"))["items"] == before
    entries = ok(await idp.owner.get("/audit", params={"action": "person.matched"}))["items"]
    assert [entry["target"] for entry in entries] == ["ada", "hana", "max", "eve"]


async def test_an_address_matches_nobody_on_a_guess(idp):
    address = idp.org.email
    ok(await idp.owner.put("/people/pia", json={"status": "INACTIVE"}))
    ok(await idp.owner.put("/people/finn", json={"email": address("fay")}))

    await idp.add("newcomer", emails=mail(address("pia")))
    assert (await idp.person("newcomer"))["manager_id"] is None
    assert (await idp.person("pia"))["status"] == "INACTIVE"
    shared = await idp.http.post("/Users", json=user("E1", emails=mail(address("fay"))))
    assert (shared.status_code, "any of fay, finn" in shared.text) == (409, True)
    taken = await idp.http.post("/Users", json=user("eve", emails=mail(address("max"))))
    assert (taken.status_code, "is the address of 'max'" in taken.text) == (409, True)


async def test_only_what_the_provider_changes_is_written(idp):
    id = await idp.add("ravi", {"department": "eng"}, emails=mail("ravi@corp.example"))
    ok(await idp.owner.put("/people/ravi", json={"department": "office", "status": "INACTIVE"}))

    assert ok(await idp.patch(id, op("remove", "emails")))["active"] is False

    person = await idp.person("ravi")
    assert (person["department"], person["status"], person["email"]) == ("office", "INACTIVE", None)


async def test_a_first_sync_in_any_order_ends_with_the_right_lines(idp):
    chance = random.Random(7)
    bosses = {f"p{n}": f"p{chance.randrange(n)}" if n else None for n in range(16)}
    # Okta names a manager by any text. Entra ID sends our id afterwards.
    forms = ["{}", "{}@CORP.example", "x-{}", "{}@mail.example", None]
    ids, later = {}, []
    for n, person in enumerate(chance.sample(list(bosses), len(bosses))):
        form = bosses[person] and forms[n % len(forms)]
        manager = {"manager": {"value": form.format(bosses[person])}} if form else {}
        names = {"externalId": f"x-{person}", "emails": mail(f"{person}@mail.example")}
        ids[person] = await idp.add(person, manager, **names)
        later += [person] if bosses[person] and not form else []
        if n == 5:
            assert await idp.pending()
    for person in later:
        ok(await idp.patch(ids[person], op("Add", "manager", ids[bosses[person]])))

    everyone = ok(await idp.owner.get("/people"))["items"]
    assert {p["id"]: p["manager_id"] for p in everyone if p["id"] in bosses} == bosses
    assert await idp.pending() == []


async def test_a_pending_manager_may_also_come_by_the_api_or_an_import(idp):
    await idp.add("eve", {"manager": "m1"})
    await idp.add("pia", {"manager": "m2@corp.example"})
    assert (await idp.pending())[0] == ("eve", "manager_id", "m1", "NOBODY")
    assert (await idp.person("eve"))["manager_id"] == "max"

    ok(await idp.owner.put("/people/m1", json={"name": "One"}))
    await imported(idp, "id,name,email\nm2,Two,M2@corp.example\n")

    assert [(await idp.person(id))["manager_id"] for id in ("eve", "pia")] == ["m1", "m2"]


async def test_a_loop_is_refused_and_one_that_closes_later_is_never_made(idp):
    a = await idp.add("a", {"manager": "b"})
    b = await idp.add("b", {"manager": a})
    assert await idp.pending() == [("a", "manager_id", "b", "LOOP")]

    for manager in (b, a):
        refused = await idp.patch(a, op("replace", "manager", manager))
        assert (refusal(refused), "reporting loop" in refused.text) == ((400, "invalidValue"), True)
    assert (await idp.person("a"))["manager_id"] is None


async def test_a_line_that_turns_round_waits_for_the_imported_one_to_go(idp):
    await idp.add("max", {"manager": "eve"})
    assert await idp.pending() == [("max", "manager_id", "eve", "LOOP")]

    await idp.add("eve", {"manager": "dana"})

    assert [(await idp.person(id))["manager_id"] for id in ("max", "eve")] == ["eve", "dana"]


@pytest.mark.parametrize("provider", ["Entra ID", "Okta"])
async def test_imported_lines_turn_round_in_any_order(idp, provider):
    """Each order has three people of its own, imported as a → b → c and sent as c → b → a."""
    # Entra ID sends managers afterwards, and so none for `a`.
    orders = list(enumerate(permutations("abc" if provider == "Okta" else "bc")))
    rows = (f"a{n},A,b{n}\nb{n},B,c{n}\nc{n},C,\n" for n, _ in orders)
    await imported(idp, "id,name,manager_id\n" + "".join(rows))
    bosses = {}
    for n, order in orders:
        bosses |= {f"a{n}": None, f"b{n}": f"a{n}", f"c{n}": f"b{n}"}
        people = [f"{letter}{n}" for letter in order]
        if provider == "Okta":
            for person in people:
                await idp.add(person, {"manager": bosses[person]})
        else:
            ids = {person: await idp.add(person) for person in (f"a{n}", *people)}
            for person in people:
                ok(await idp.patch(ids[person], op("Add", "manager", ids[bosses[person]])))

    everyone = ok(await idp.owner.get("/people"))["items"]
    assert {p["id"]: p["manager_id"] for p in everyone if p["id"] in bosses} == bosses
    assert await idp.pending() == []


async def test_no_older_line_ends_while_either_of_two_could_be_the_wrong_one(idp):
    eve, max, dana = [await idp.add(person) for person in ("eve", "max", "dana")]

    async def managers():
        return [(await idp.person(id))["manager_id"] for id in ("eve", "max", "dana")]

    before = await managers()
    ok(await idp.patch(dana, op("Add", "manager", eve)))
    assert await managers() == before
    assert await idp.pending() == [("dana", "manager_id", eve, "LOOP")]

    ok(await idp.patch(eve, op("Add", "manager", max)))
    assert (await managers(), await idp.pending()) == (["max", None, "eve"], [])
    entries = ok(await idp.owner.get("/audit", params={"action": "person.updated"}))["items"]
    assert {"max", "dana"} <= {entry["target"] for entry in entries}


async def test_a_managers_address_is_not_taken_for_that_of_the_leaver_who_had_it(idp):
    ok(await idp.owner.put("/people/pia", json={"status": "INACTIVE"}))

    await idp.add("ravi", {"manager": idp.org.email("pia")})
    await idp.add("newcomer", emails=mail(idp.org.email("pia")))

    assert (await idp.person("ravi"))["manager_id"] == "newcomer"


async def test_a_number_with_no_country_code_is_listed_and_holds_nobody_up(idp):
    id = await idp.add("ravi", phoneNumbers=[{"type": "mobile", "value": "98765 43210"}])
    assert await idp.pending() == [("ravi", "phone", "98765 43210", "UNREADABLE")]

    ok(await idp.patch(id, op("Replace", 'phoneNumbers[type eq "mobile"].value', "+919876543210")))
    assert (await idp.pending(), (await idp.person("ravi"))["phone"]) == ([], "+919876543210")


async def test_person_fields_are_filled_also_for_those_who_came_before_the_setting(idp):
    types = {"centre": "TEXT", "approval_limit": "NUMBER", "mentor": "PERSON"}
    for key, type in types.items():
        ok(await idp.owner.put(f"/person-fields/{key}", json={"type": type}))
    id = await idp.add(
        "ravi", {"costCenter": "C1"}, addresses=[{"type": "work", "locality": "PUNE"}]
    )
    unfit = await idp.owner.put("/scim/settings", json={"fields": {"approval_limit": "costCenter"}})
    assert "fields.approval_limit: the value sent for Ravi must be a number" in unfit.text

    fields = dict.fromkeys(types, "extension") | {"centre": "costCenter"}
    chosen = {"location_from": "addresses.locality", "fields": fields}
    ok(await idp.owner.put("/scim/settings", json=chosen))
    ok(
        await idp.patch(
            id, op("add", None, {EXTENSION: {"approval_limit": 25000.5, "mentor": "m"}})
        )
    )
    await idp.add("m")

    person = await idp.person("ravi")
    assert person["location"] == "Pune"
    assert person["attributes"] == {"centre": "C1", "approval_limit": 25000.5, "mentor": "m"}
    limit = f"{EXTENSION}:approval_limit"
    assert refusal(await idp.patch(id, op("Replace", limit, "lots"))) == (400, "invalidValue")
    ok(await idp.patch(id, op("Remove", limit)))
    assert "approval_limit" not in (await idp.person("ravi"))["attributes"]


async def test_a_deleted_user_is_a_leaver_whose_tasks_move(org):
    desk, idp = await Desk.open(org), await Provider.of(org)
    id, request = await idp.add("max"), await desk.start("eve")
    assert holders(request) == ["max"]

    assert (await idp.http.delete(f"/Users/{id}")).status_code == 204

    async def moved():
        return holders(ok(await idp.owner.get(f"/instances/{request['id']}"))) == ["dana"]

    await eventually(moved)
    assert refusal(await idp.http.get(f"/Users/{id}")) == (404, None)
    await idp.add("max")
    assert (await idp.person("max"))["status"] == "ACTIVE"


async def test_the_last_owner_stays(idp):
    id = await idp.add("omar")
    for response in [
        await idp.patch(id, op("Replace", "active", "False")),
        await idp.http.delete(f"/Users/{id}"),
    ]:
        assert (response.status_code, "last owner" in response.text) == (409, True)
    assert ok(await idp.http.get(f"/Users/{id}"))["active"] is True


@pytest.mark.parametrize("deleted", [False, True])
async def test_erasure_leaves_nothing_that_the_provider_sent(idp, deleted):
    ok(await idp.owner.put("/person-fields/mentor", json={"type": "PERSON"}))
    ok(await idp.owner.put("/scim/settings", json={"fields": {"mentor": "extension"}}))
    marked = {"title": "PRIVATE-title", "userName": "quixote", "externalId": "PRIVATE-id"}
    id = await idp.add("zed-7", {"manager": "PRIVATE-boss"}, **marked)
    report = await idp.add("ravi", {"manager": "quixote"}, **{EXTENSION: {"mentor": "PRIVATE-id"}})
    group = await idp.group("HR", id, report, roles=["hr_manager"])
    ok(await idp.patch(id, op("replace", "active", False)))
    if deleted:
        await idp.http.delete(f"/Users/{id}")
    assert "scim_users" in traces(idp.org)

    pseudonym = ok(await idp.owner.post("/people/zed-7/erase"))["pseudonym"]

    assert traces(idp.org) == {}
    assert ok(await idp.http.get(f"/Users/{report}"))[ENTERPRISE]["manager"] == {"value": pseudonym}
    still_listed = op("replace", "members", [{"value": id}])
    assert (await idp.patch(group, still_listed, at="Groups")).status_code == 204
    assert await idp.roles("ravi") == []


async def test_every_scim_route_needs_a_directory_key_and_stays_in_its_tenant(idp):
    org = idp.org
    ids = {"Users": await idp.add("ravi"), "Groups": await idp.group("HR")}
    refused = [
        (at_scim(org.http("")), 401),
        (at_scim(await org.person("omar")), 403),
        (at_scim(await org.service("suite", ["module", "identity", "hr_admin"])), 403),
    ]
    for route in ROUTES:
        path = route.pattern.format(endpoint="Users", resource_id=ids["Users"])
        for client, status in refused:
            assert refusal(await client.request(route.method, path))[0] == status, route

    other = await Provider.of(await type(org).create(org.runtime, org.app))
    assert ok(await other.http.get("/"))["totalResults"] == 0
    for at, id in ids.items():
        for response in [
            await other.http.get(f"/{at}/{id}"),
            await other.http.put(f"/{at}/{id}", json=user("ravi")),
            await other.patch(id, op("remove", "members"), at=at),
            await other.http.delete(f"/{at}/{id}"),
        ]:
            assert refusal(response)[0] == 404
