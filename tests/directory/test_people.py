import asyncio

import pytest

from ntf.directory.names import names_of


def refusal(response):
    return response.status_code, response.json().get("code")


async def test_a_person_reads_back_as_written_in_standard_spellings(ada):
    sent = {"name": "Zoë", "phone": "+91 98765-43210", "locale": "en-in", "manager_id": "max"}
    await ada.put("/people/EMP/007", json=sent | {"roles": [{"role": "it", "location": "Pune"}]})
    assert (await ada.get("/people/EMP%2F007")).json() == {
        **dict.fromkeys(["email", "department", "location", "timezone"]),
        "id": "EMP/007",
        "name": "Zoë",
        "phone": "+919876543210",
        "locale": "en_IN",
        "manager_id": "max",
        "status": "ACTIVE",
        "roles": [{"role": "it", "location": "Pune", "department": None}],
        "attributes": {},
        "people": {"max": {"name": "Max"}},
    }


async def test_omitted_fields_stay_and_null_clears(ada):
    before = (await ada.get("/people/hana")).json()
    await ada.put("/people/hana", json={"location": None})
    assert (await ada.get("/people/hana")).json() == before | {"location": None}


@pytest.mark.parametrize(
    ("person", "body", "cause"),
    [
        ("new", {}, "name: is required"),
        ("eve", {"name": None}, "name:"),
        ("eve", {"manager_id": "nobody"}, "nobody has the id 'nobody'"),
        ("eve", {"manager_id": "eve"}, "loop: eve → eve"),
        ("dana", {"manager_id": "eve"}, "loop: dana → eve → max → dana"),
        ("eve", {"email": "eve@example.com\r\nBcc: x@example.com"}, "email:"),
        ("eve", {"phone": "98765 43210"}, "country code"),
        ("eve", {"locale": "English"}, "language code"),
        ("eve", {"manger_id": "max"}, "did you mean 'manager_id'"),
        ("a%00b", {"name": "N"}, "NUL"),
    ],
)
async def test_a_bad_record_is_refused_naming_the_cause(ada, person, body, cause):
    response = await ada.put(f"/people/{person}", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


async def test_two_writes_at_once_cannot_close_a_loop(ada):
    for _ in range(5):
        answers = await asyncio.gather(
            ada.put("/people/fay", json={"manager_id": "finn"}),
            ada.put("/people/finn", json={"manager_id": "fay"}),
        )
        assert sorted(answer.status_code for answer in answers) == [200, 422]
        for person in ("fay", "finn"):
            await ada.put(f"/people/{person}", json={"manager_id": "cleo"})


async def test_only_changes_that_can_move_a_task_are_announced(ada, announced):
    await ada.put("/people/eve", json={"name": "Eve Rao", "manager_id": "max", "roles": []})
    await ada.put("/people/max", json={"location": "Goa"})
    await ada.put("/people/pia", json={"roles": [{"role": "it"}]})
    assert await announced() == [["max"], ["pia"]]


async def test_a_leavers_tokens_stay_revoked_after_they_return(idle_org, ada):
    eve = await idle_org.person("eve")
    await ada.put("/people/eve", json={"status": "INACTIVE"})
    await ada.put("/people/eve", json={"status": "ACTIVE"})
    assert (await eve.get("/people/eve")).status_code == 401
    assert (await (await idle_org.person("eve")).get("/people/eve")).status_code == 200


@pytest.mark.parametrize(
    ("actor", "person", "body", "code"),
    [
        ("eve", "eve", {"name": "Eve Rao"}, "forbidden"),
        ("ada", "ada", {"manager_id": "eve"}, "own_record"),
        ("omar", "omar", {"roles": [{"role": "org_owner"}, {"role": "it"}]}, "own_record"),
        ("ada", "ada", {"roles": [{"role": "org_owner"}]}, "own_record"),
        ("ada", "double", {"name": "D", "roles": [{"role": "org_owner"}]}, "owner_required"),
        ("ada", "omar", {"email": "ada@example.com"}, "owner_required"),
        ("ada", "omar", {"status": "INACTIVE"}, "owner_required"),
        ("ada", "omar", {"roles": []}, "owner_required"),
    ],
)
async def test_nobody_raises_their_own_authority(idle_org, actor, person, body, code):
    client = await idle_org.person(actor)
    assert refusal(await client.put(f"/people/{person}", json=body)) == (403, code)


async def test_an_admin_can_send_their_own_record_back_with_a_new_name(ada):
    record = (await ada.get("/people/ada")).json()
    del record["id"]
    assert (await ada.put("/people/ada", json=record | {"name": "Ada L"})).json()["name"] == "Ada L"


async def test_a_directory_key_writes_people_but_grants_no_role(idle_org):
    hr_system = await idle_org.service(roles=["directory"])
    assert (await hr_system.put("/people/omar", json={"email": "o@example.com"})).is_success
    granting = await hr_system.put("/people/eve", json={"roles": [{"role": "hr_manager"}]})
    assert refusal(granting) == (403, "forbidden")


async def test_the_last_owner_stays_even_when_two_leave_at_once(idle_org, omar):
    hr_system = await idle_org.service(roles=["directory"])
    await omar.put("/people/cleo", json={"roles": [{"role": "org_owner"}]})
    leaving = [hr_system.put(f"/people/{p}", json={"status": "INACTIVE"}) for p in ("omar", "cleo")]
    answers = await asyncio.gather(*leaving)
    assert sorted(map(refusal, answers)) == [(200, None), (409, "last_owner")]


async def test_a_record_is_seen_by_oneself_managers_above_and_hr_in_scope(idle_org, ada):
    await ada.put("/people/hugo", json={"roles": [{"role": "hr_manager", "location": "Goa"}]})
    seen_by = set()
    for reader in ("eve", "dana", "hana", "pia", "hugo", "fay"):
        if (await (await idle_org.person(reader)).get("/people/eve")).status_code != 404:
            seen_by.add(reader)
    assert seen_by == {"eve", "dana", "hana"}


async def test_the_list_filters_and_pages(ada):
    first = (await ada.get("/people", params={"department": "eng", "limit": 3})).json()
    rest = await ada.get("/people", params={"department": "eng", "cursor": first["next_cursor"]})
    assert [p["id"] for p in first["items"] + rest.json()["items"]] == ["dana", "eve", "max", "pia"]
    holders = await ada.get("/people", params={"role": "hr_manager", "q": "HU"})
    assert [p["id"] for p in holders.json()["items"]] == ["hugo"]


async def test_the_list_finds_people_by_any_words_and_treats_them_as_text(idle_org, ada):
    await ada.put("/people/7", json={"name": "Asha Émile Rao", "email": "ar@example.org"})
    await ada.put("/people/8", json={"name": "Raoul Roy"})
    await ada.put("/people/9", json={"name": "Rao Left", "status": "INACTIVE"})
    for text, ids in {"rao": "78", "rao émile": "7", "AR@example.org": "7", "%": ""}.items():
        found = await ada.get("/people", params={"q": text, "status": "ACTIVE"})
        assert [person["id"] for person in found.json()["items"]] == list(ids)
    async with idle_org.tx() as tx:
        assert await names_of(tx, ["8", None, "service:x"]) == {"8": "Raoul Roy"}
