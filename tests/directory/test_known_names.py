"""Another letter case is the known name, and an unknown name warns."""

import pytest

from ntf.directory.tables import calendars, departments, grants, people
from tests.support.desk import ok

CALENDAR = {"timezone": "Asia/Kolkata"}
DECIDED = {"event_type": "ntf.instance.completed", "notice_type": "ntf.request_decided"}


@pytest.fixture
async def misspelled(idle_org):
    """What could be saved before spellings were settled."""
    grant = {"role": "hr_manager", "location": "pune"}
    async with idle_org.tx() as tx:
        await tx.execute(grants.insert(), [grant | {"person_id": id} for id in ("max", "ada")])
        await tx.execute(calendars.insert(), {"location": "PUNE", "calendar": CALENDAR})
        await tx.execute(departments.update().values(key="ENG"))


async def test_another_letter_case_is_the_known_name(ada):
    role = {"role": "HR Manager", "location": "pune ", "department": "ENG"}
    body = {"name": "Ira", "location": "PUNE", "department": "Eng", "roles": [role]}
    ira = ok(await ada.put("/people/ira", json=body))
    assert (ira["location"], ira["department"]) == ("Pune", "eng")
    assert ira["roles"] == [{"role": "hr_manager", "location": "Pune", "department": "eng"}]
    assert ira == ok(await ada.get("/people/ira"))
    assert ok(await ada.put("/calendars/pune", json=CALENDAR))["location"] == "Pune"
    assert ok(await ada.get("/calendars/pune"))["location"] == "Pune"
    assert ok(await ada.put("/calendars/Default", json=CALENDAR))["location"] == "default"
    assert ok(await ada.put("/departments/ENG", json={"head_id": "max"}))["key"] == "eng"
    settings = ok(await ada.patch("/settings", json={"fallback_approver_role": "HR_Admin"}))
    assert (settings["fallback_approver_role"], "warnings" in settings) == ("hr_admin", False)
    assert ok(await ada.get("/directory/names"))["locations"].count("Pune") == 1


@pytest.mark.parametrize(
    ("method", "path", "body", "meant"),
    [
        ("PUT", "/people/eve", {"location": "Punne"}, "Pune"),
        ("PUT", "/people/eve", {"roles": [{"role": "hr_manger"}]}, "hr_manager"),
        ("PUT", "/people/eve", {"roles": [{"role": "hr_admin", "department": "engg"}]}, "eng"),
        ("PUT", "/calendars/Punne", CALENDAR, "Pune"),
        ("PUT", "/departments/engg", {"head_id": "max"}, "eng"),
        ("PATCH", "/settings", {"fallback_approver_role": "hr_manger"}, "hr_manager"),
        ("PUT", "/request-types/trip", {"raised_by": ["hr_manger"]}, "hr_manager"),
        ("POST", "/subscriptions", DECIDED | {"recipients": [{"role": "hr_admn"}]}, "hr_admin"),
    ],
)
async def test_an_unknown_name_is_saved_with_a_warning(ada, method, path, body, meant):
    (warning,) = ok(await ada.request(method, path, json=body))["warnings"]
    assert warning.endswith(f"did you mean {meant!r}?")


async def test_a_role_that_a_chain_asks_for_is_known(ada):
    step = {"name": "Audit", "resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "auditor"}}
    ok(await ada.post("/workflows/leave/versions", json={"steps": [step]}))
    assert "warnings" not in ok(await ada.put("/people/eve", json={"roles": [{"role": "auditor"}]}))


async def test_saving_again_mends_a_spelling_but_never_ones_own_roles(misspelled, ada):
    for id, location in ("max", "Pune"), ("ada", "pune"):
        roles = ok(await ada.get(f"/people/{id}"))["roles"]
        saved = ok(await ada.put(f"/people/{id}", json={"roles": roles}))
        assert saved["roles"][-1]["location"] == location
    ok(await ada.put("/calendars/Pune", json=CALENDAR))
    assert [found["location"] for found in ok(await ada.get("/calendars"))["items"]] == ["Pune"]
    assert ok(await ada.put("/departments/ENG", json={})) == ok(await ada.get("/departments/eng"))


async def test_an_admin_can_mend_every_spelling_at_once(misspelled, idle_org, ada, omar):
    async with idle_org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "eve").values(location="pune"))
    assert (await (await idle_org.person("eve")).post("/directory/respell")).status_code == 403
    assert ok(await ada.post("/directory/respell"))["location"] == {"pune": "Pune"}
    assert ok(await omar.post("/directory/respell")) == {"location": {}, "department": {}}
    assert ok(await ada.get("/people/eve"))["location"] == "Pune"
    assert ok(await ada.get("/people/max"))["roles"][0]["location"] == "Pune"
    assert ok(await ada.get("/calendars"))["items"][0]["location"] == "Pune"
    assert ok(await ada.get("/departments"))["items"][0]["key"] == "eng"
