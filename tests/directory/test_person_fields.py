import json

import pytest
import sqlalchemy as sa

from ntf.approvals.chains import Chain
from ntf.approvals.setup.readers import reads_field
from ntf.directory.changes import DIRECTORY_CHANGED
from ntf.directory.fields.attributes import checked
from ntf.outbox.tables import outbox
from tests.support.cli import ntf
from tests.support.desk import MANAGER, Desk, holders, named
from tests.support.policies import by_limit, claim

TYPES = {"grade": "TEXT", "limit": "NUMBER", "joined": "DATE", "partner": "PERSON"}


def refusal(response):
    return response.status_code, response.json().get("code")


@pytest.fixture
async def declared(ada):
    for key, type in TYPES.items():
        (await ada.put(f"/person-fields/{key}", json={"type": type})).raise_for_status()


async def give(client, person, headers=None, **values):
    return await client.put(f"/people/{person}", json={"attributes": values}, headers=headers)


@pytest.mark.parametrize(
    ("type", "refused"),
    [
        ("TEXT", [5, True, "", " ", "x" * 201, "a\0", ["a"]]),
        ("NUMBER", ["25000", True, float("nan"), float("inf"), 10**400]),
        ("BOOLEAN", ["true", 1, 0]),
        ("DATE", ["2026-02-30", "20260201", "2026-W05-1", "1/2/2026", "2026-02-01T00:00", 46000]),
        ("PERSON", [7, {"id": "eve"}]),
    ],
)
def test_a_value_is_never_converted_to_its_fields_type(type, refused):
    for value in refused:
        with pytest.raises(ValueError):
            checked(type, value)


async def test_attributes_merge_by_key_and_a_refusal_saves_nothing(ada, declared):
    await give(ada, "max", grade="M1", limit=25000.5, partner="hana")
    saved = await give(ada, "max", grade=None, joined="2024-02-29")
    wanted = {"limit": 25000.5, "partner": "hana", "joined": "2024-02-29"}
    assert saved.json()["attributes"] == wanted
    assert refusal(await give(ada, "max", limit=1, partner="nobody")) == (422, "unknown_person")
    assert "did you mean 'grade'" in (await give(ada, "max", grad="M2")).json()["detail"]
    assert "attributes.limit: must be a number" in (await give(ada, "max", limit="1")).text
    await ada.put("/people/max", json={"name": "Maxim"})
    assert (await ada.get("/people/max")).json()["attributes"] == wanted

    tag = {"If-Match": (await ada.get("/people/max")).headers["ETag"]}
    assert (await give(ada, "max", tag, limit=1)).status_code == 200
    assert (await give(ada, "max", tag, limit=2)).status_code == 412


async def test_only_admins_read_attributes_and_nobody_writes_their_own(
    idle_org, ada, omar, declared
):
    readers = [await idle_org.person(who) for who in ("eve", "max", "hana")]
    before = [await reader.get("/people/eve") for reader in readers]
    await give(ada, "eve", grade="IC")
    for reader, earlier in zip(readers, before, strict=True):
        seen = await reader.get("/people/eve")
        assert (seen.status_code, seen.headers["ETag"]) == (200, earlier.headers["ETag"])
        assert "attributes" not in seen.json()
    await give(omar, "ada", grade="M1")
    assert refusal(await give(ada, "ada", grade="VP")) == (403, "own_record")
    assert refusal(await give(ada, "ada", grade=None)) == (403, "own_record")
    assert (await give(ada, "ada", grade="M1")).status_code == 200


async def test_a_change_is_audited_and_announced_for_everyone_below(idle_org, ada, declared):
    for limit in (100, 100.0, 200):
        await give(ada, "max", limit=limit)
    entries = (await ada.get("/audit", params={"action": "person.attributes_changed"})).json()
    assert [entry["details"]["attribute_values"]["limit"] for entry in entries["items"]] == [
        {"label": "Limit", "type": "NUMBER", "was": 100, "now": 200},
        {"label": "Limit", "type": "NUMBER", "was": None, "now": 100},
    ]
    async with idle_org.tx() as tx:
        changes = sa.select(outbox.c.body).where(outbox.c.kind == DIRECTORY_CHANGED)
        latest = await tx.scalar(changes.order_by(outbox.c.id.desc()).limit(1))
    assert latest == {"people": ["max"], "lines": ["max"]}


async def test_a_field_that_holds_values_keeps_its_type(ada, declared):
    await give(ada, "max", grade="M1")
    path = "/person-fields/grade"
    for answer in (await ada.put(path, json={"type": "NUMBER"}), await ada.delete(path)):
        assert refusal(answer) == (409, "field_has_values")
    renamed = await ada.put(path, json={"type": "TEXT", "label": "Pay band"})
    assert renamed.json() == {"key": "grade", "label": "Pay band", "type": "TEXT"}
    twin = await ada.put("/person-fields/pay_band", json={"type": "TEXT"})
    assert refusal(twin) == (422, "duplicate_label")
    await give(ada, "max", grade=None)
    assert (await ada.delete(path)).status_code == 204
    listed = (await ada.get("/person-fields")).json()["items"]
    assert [field["key"] for field in listed] == ["joined", "limit", "partner"]


@pytest.mark.parametrize(
    ("condition", "read"),
    [
        ('requester.attributes["grade"] == "VP"', {"grade"}),
        ("has(requester.attributes.grade)", {"grade"}),
        ("has(requester.attributes.grade) && requester.attributes.limit > 0", {"grade", "limit"}),
        ("size(requester.attributes) > 0", set(TYPES)),
        ('grade == "VP" && requester.id != "limit"', set()),
    ],
)
def test_which_fields_a_condition_reads(condition, read):
    chain = Chain.parse({"steps": [{"resolver": "REPORTING_MANAGER", "condition": condition}]})
    assert {key for key in TYPES if reads_field(chain, key)} == read


async def test_a_field_stays_while_a_scheduled_current_or_pinned_chain_reads_it(
    idle_org, ada, declared
):
    desk = await Desk.open(idle_org)
    await desk.chain(by_limit(), key="expense", effective_from="2999-01-01")
    assert refusal(await ada.delete("/person-fields/grade")) == (409, "field_in_use")

    await desk.chain(MANAGER | {"condition": "!has(requester.attributes.limit)"})
    retyped = await ada.put("/person-fields/limit", json={"type": "TEXT"})
    assert [reader["request_type"] for reader in retyped.json()["versions"]] == ["leave"]
    started = await desk.start()
    await desk.chain(MANAGER)
    assert refusal(await ada.delete("/person-fields/limit")) == (409, "field_in_use")
    await desk.decide("max", started)
    assert (await ada.delete("/person-fields/limit")).status_code == 204


async def test_a_managers_new_limit_moves_the_requests_below_them(org):
    desk, ada = await Desk.open(org), await org.person("ada")
    await ada.put("/person-fields/grade", json={"type": "TEXT"})
    await give(ada, "dana", grade="M2")
    await desk.chain(by_limit("FIRST_QUALIFIED"), key="expense")
    started = await desk.start("eve", "expense", context={"total": 100})
    assert holders(started) == ["dana"]
    await give(ada, "max", grade="M1")
    await desk.until(started, lambda instance: holders(instance) == ["max"])


async def test_the_command_line_shows_groups_and_who_would_be_refused(idle_org, ada, declared):
    desk = await Desk.open(idle_org)
    await give(ada, "eve", grade="IC")
    await desk.register("expense", lines={"field": "lines", "amount": "amount"})
    large = 'group.amount > 100 && requester.attributes.grade != "VP"'
    await desk.chain(named("dana", per="centre", condition=large), key="expense")
    context = json.dumps(claim(("eng", 20_000), ("sales", 5)))
    about = ("expense", "--tenant", idle_org.tenant, "--context", context)

    preview = await ntf(idle_org.runtime, "workflows", "preview", *about, "--requester", "eve")
    tried = await ntf(idle_org.runtime, "workflows", "dry-run", *about)

    assert "eng (20,000): dana" in preview.stdout and "sales (5): skipped" in preview.stdout
    assert "max: requester.attributes.grade: is required" in tried.stdout
