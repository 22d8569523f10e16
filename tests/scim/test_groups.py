"""Groups give the roles that an owner chose for them, and no others."""

from tests.support.desk import ok
from tests.support.scim import op


def members(verb, *ids):
    return op(verb, "members", [{"value": id} for id in ids])


async def test_a_directory_key_alone_grants_no_role(idp):
    id = await idp.add("ravi", roles=[{"value": "org_owner", "primary": True}])
    group = await idp.group("org_owner", id)
    wanted = {"roles": [{"role": "hr_manager"}]}

    for client in (await idp.org.service("idp", ["directory"]), await idp.org.person("ada")):
        assert (await client.put(f"/scim/groups/{group}", json=wanted)).status_code == 403
        assert (await client.put("/scim/settings", json={})).status_code == 403
    assert await idp.roles("ravi") == []


async def test_roles_follow_the_mapping_and_the_members_and_are_audited(idp):
    ravi, mira = await idp.add("ravi"), await idp.add("mira")
    group = await idp.group("HR", ravi, roles=[{"role": "HR Manager", "location": "PUNE"}])
    assert (await idp.person("ravi"))["roles"][0]["location"] == "Pune"

    await idp.patch(group, members("Add", mira), members("Remove", ravi), at="Groups")
    assert (await idp.roles("ravi"), await idp.roles("mira")) == ([], ["hr_manager"])
    await idp.patch(group, op("Replace", "displayName", "Pay"), at="Groups")
    assert ok(await idp.map(group, "finance_admin"))["members"] == 1
    assert await idp.roles("mira") == ["finance_admin"]
    await idp.http.delete(f"/Groups/{group}")
    assert await idp.roles("mira") == []

    entries = ok(await idp.owner.get("/audit", params={"action": "group,roles"}))["items"][::-1]
    assert [(e["actor"], e["action"]) for e in entries if e["target"] != "mira"] == [
        ("service:idp", "group.created"),
        ("omar", "roles.changed"),
        ("omar", "group.mapped"),
        ("service:idp", "roles.changed"),
        ("service:idp", "group.renamed"),
        ("omar", "group.mapped"),
        ("service:idp", "group.deleted"),
    ]


async def test_a_group_takes_back_only_what_no_admin_and_no_other_group_gives(idp):
    hana, ravi = await idp.add("hana"), await idp.add("ravi")
    first = await idp.group("First", hana, ravi, roles=["hr_manager", "finance_admin"])
    await idp.group("Second", ravi, roles=["finance_admin"])

    await idp.patch(first, op("remove", "members"), at="Groups")

    assert (await idp.roles("hana"), await idp.roles("ravi")) == (["hr_manager"], ["finance_admin"])
    await idp.http.delete(f"/Users/{ravi}")
    assert await idp.roles("ravi") == []


async def test_a_role_that_an_admin_took_away_returns_only_on_joining_again(idp):
    ravi = await idp.add("ravi")
    group = await idp.group("HR", ravi, roles=["hr_manager"])
    ok(await idp.owner.put("/people/ravi", json={"roles": []}))

    await idp.group("Pay", ravi, roles=["finance_admin"])
    assert await idp.roles("ravi") == ["finance_admin"]
    for verb in ("remove", "add"):
        await idp.patch(group, members(verb, ravi), at="Groups")
    assert await idp.roles("ravi") == ["finance_admin", "hr_manager"]


async def test_a_groups_role_that_is_given_back_by_hand_outlasts_the_group(idp):
    group = await idp.group("HR", await idp.add("ravi"), roles=["hr_manager"])
    for roles in ([], [{"role": "hr_manager"}]):
        ok(await idp.owner.put("/people/ravi", json={"roles": roles}))

    await idp.http.delete(f"/Groups/{group}")

    assert await idp.roles("ravi") == ["hr_manager"]


async def test_an_owner_gives_no_role_to_themselves_and_a_group_keeps_the_last_owner(idp):
    omar, ravi = await idp.add("omar"), await idp.add("ravi")
    refused = await idp.map(await idp.group("Pay", omar), "finance_admin")
    assert (refused.status_code, refused.json()["code"]) == (403, "own_record")

    owners = await idp.group("Owners", ravi, roles=["org_owner"])
    ok(await idp.patch(omar, op("replace", "active", False)))
    for response in [
        await idp.patch(owners, members("Remove", ravi), at="Groups"),
        await idp.http.delete(f"/Groups/{owners}"),
    ]:
        assert (response.status_code, "last owner" in response.text) == (409, True)
