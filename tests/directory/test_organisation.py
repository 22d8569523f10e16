import pytest


@pytest.mark.parametrize(
    ("path", "leader"), [("/departments", "head_id"), ("/projects", "manager_id")]
)
async def test_a_unit_keeps_its_name_when_its_leader_changes(ada, announced, path, leader):
    await ada.put(f"{path}/R&D", json={"name": "Research"})
    await ada.put(f"{path}/R&D", json={leader: "max"})
    expected = {"key": "R&D", "name": "Research", leader: "max"}
    assert expected in (await ada.get(path)).json()["items"]
    assert await announced() == [None]
    assert (await ada.put(f"{path}/R&D", json={leader: "nobody"})).status_code == 422
    await ada.delete(f"{path}/R&D")
    assert (await ada.get(f"{path}/R&D")).status_code == 404
    assert await announced() == [None, None]


async def test_a_calendar_is_announced_only_when_it_changes(ada, announced):
    calendar = {"timezone": "Asia/Kolkata", "country": "IN", "working_saturdays": [1, 3]}
    for _ in range(2):
        await ada.put("/calendars/Pune", json=calendar)
    assert (await ada.get("/calendars/Pune")).json().items() >= calendar.items()
    assert await announced() == [None]
    await ada.delete("/calendars/Pune")
    assert (await ada.get("/calendars")).json()["items"] == []


async def test_settings_are_patched_by_dotted_or_nested_names(ada, announced):
    before = (await ada.get("/settings")).json()
    await ada.patch("/settings", json={"digest.hour": 7, "quiet_hours": {"start": "22:00"}})
    assert await announced() == []
    await ada.patch("/settings", json={"delegation": {"max_days": 30}})
    assert await announced() == [None]
    assert (await ada.get("/settings")).json() == before | {
        "digest.hour": 7,
        "delegation.max_days": 30,
        "quiet_hours": {"start": "22:00:00", "end": "08:00:00"},
    }


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"delegation": {"max_dais": 3}}, "did you mean 'delegation.max_days'"),
        ({"digest.hour": 24}, "digest.hour"),
        ({"digest.hour": 7, "digest": {"hour": 8}}, "given twice"),
        ({"timezone": "Mars"}, "unknown time zone"),
        ({"quiet_hours": {"start": "21:00Z"}}, "no offset"),
    ],
)
async def test_a_bad_setting_is_refused_by_name(ada, patch, cause):
    response = await ada.patch("/settings", json=patch)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


async def test_the_audit_log_says_who_changed_what_newest_first(ada, omar):
    await ada.put("/people/hana", json={"roles": [{"role": "hr_manager", "location": "Pune"}]})
    await omar.patch("/settings", json={"digest.hour": 7})
    entries = (await ada.get("/audit")).json()["items"]
    assert [(e["actor"], e["action"], e["target"], e["details"]) for e in entries] == [
        ("omar", "settings.changed", "digest.hour", {"from": 9, "to": 7}),
        (
            *("ada", "roles.changed", "hana"),
            {"granted": ["hr_manager@Pune"], "withdrawn": ["hr_manager"]},
        ),
    ]
    for only in ({"action": "roles"}, {"actor": "ada"}, {"cursor": entries[0]["id"]}):
        assert (await ada.get("/audit", params=only)).json()["items"] == entries[1:]
