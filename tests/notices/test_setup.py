"""Declaring types, and a tenant's subscriptions and overrides."""

import pytest
import sqlalchemy as sa
import yaml

from ntf.errors import NtfError
from ntf.notices.tables import notice_requests
from ntf.notices.types.catalog import read_types
from tests.support.cli import ntf
from tests.support.notices import codes, definition, english, schema

PAID = {"month": "May", "requester": "eve", "amount": 900, "payees": ["max", "pia"]}


async def subscribe(desk, admin, recipients, **more):
    rule = {"event_type": "payroll.paid", "notice_type": desk.type, "recipients": recipients}
    return await admin.post("/subscriptions", json=rule | more)


async def publish(desk, id="e1", **changes):
    event = {"id": id, "type": "payroll.paid", "data": PAID | changes}
    assert (await desk.module.post("/events", json=event)).is_success
    await desk.relay()
    return (await desk.module.get(f"/notification-requests?repeat_key={id}")).json()["items"]


async def test_only_the_system_tenant_declares_types_and_never_ntfs_own(desk, system):
    body = definition()
    url = f"/notice-types/{body.pop('key')}"
    assert (await desk.module.put(url, json=body)).json()["code"] == "system_tenant_required"
    assert (await system.module.put("/notice-types/ntf.mine", json=body)).status_code == 422
    assert (await system.module.put(url, json=body | {"key": "other"})).status_code == 422

    await system.module.put(url, json=body)
    changed = body | {"release": "2", "templates": english("New {{ data.month }}")}
    assert (await system.module.put(url, json=changed)).json()["definition"]["release"] == "2"
    await desk.send(type=url.split("/")[-1])
    assert await desk.titles() == ["New May"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_file_as_people_save_it_registers_its_types(desk, tmp_path, encoding):
    first, second = definition(), definition(templates=english("पर्ची {{ data.month }}"))
    text = yaml.safe_dump_all([first, [second]], allow_unicode=True, line_break="\r\n")
    text = text.replace("month: May", "month: 2026-05-01").replace(
        "key:", "release: 1.2\r\nkey:", 1
    )
    (file := tmp_path / "notices.yaml").write_bytes(text.encode(encoding))

    said = (await ntf(desk.org.runtime, "notices", "apply", file)).output

    assert said.count("Registered") == 2
    await desk.send(type=second["key"])
    assert await desk.titles() == ["पर्ची May"]


def test_words_and_versions_in_a_file_stay_as_they_were_typed(tmp_path):
    (file := tmp_path / "notices.yaml").write_text("""
        key: survey.asked
        application: survey
        release: 1.10
        category: TASK
        expiry_hours: 1.50
        actions: [{key: agree, label: Yes, operation: agree}]
        data_schema: {properties: {answer: {enum: [yes, no]}}, additionalProperties: false}
        examples: [{answer: no, fee: 12.50}]
        templates: {en: {title: Hello, body: Hello}, no: {title: Hei, body: Hei}}
    """)
    stored = read_types(file)[0].model_dump(mode="json")
    assert (stored["release"], stored["expiry_hours"]) == ("1.10", 1.5)
    assert (stored["actions"][0]["label"], list(stored["templates"])) == ("Yes", ["en", "no"])
    assert stored["examples"] == [{"answer": "no", "fee": 12.5}]
    assert stored["data_schema"]["properties"]["answer"]["enum"] == ["yes", "no"]
    assert stored["data_schema"]["additionalProperties"] is False


async def test_a_file_with_one_faulty_type_registers_none(desk, tmp_path):
    good, bad = definition(), definition(templates=english("{{ data.mnth }}"))
    (file := tmp_path / "notices.yaml").write_text(yaml.safe_dump([good, bad]))
    with pytest.raises(NtfError, match=f"{bad['key']}: templates.en.title.*'month'"):
        await ntf(desk.org.runtime, "notices", "apply", file)
    assert (await desk.module.get(f"/notice-types/{good['key']}")).status_code == 404


@pytest.mark.parametrize(
    ("recipients", "told"),
    [
        (["requester"], {"eve"}),
        (["ADMINS", {"person": "cleo"}], {"ada", "omar", "cleo"}),
        ([{"field": "payees"}], {"max", "pia"}),
        ([{"role": "finance_admin"}], {"fay", "finn"}),
        ([{"resolver": "MANAGER_AT_LEVEL", "resolver_args": {"level": 2}}], {"dana"}),
    ],
)
async def test_a_subscription_turns_a_modules_event_into_notices(desk, admin, recipients, told):
    await subscribe(desk, admin, recipients)
    await publish(desk)
    [request] = await publish(desk)  # A repeat changes nothing.
    assert {notice["recipient"] for notice in request["notices"]} == told
    assert await desk.titles(min(told)) == ["Payslip for May"]


async def test_two_subscriptions_to_one_event_tell_a_person_once(desk, admin):
    await subscribe(desk, admin, [{"person": "fay"}])
    await subscribe(desk, admin, [{"role": "finance_admin"}])
    await publish(desk)
    assert await desk.titles("fay") == await desk.titles("finn") == ["Payslip for May"]


async def test_a_condition_filters_and_one_that_cannot_be_judged_is_not_false(desk, admin):
    await subscribe(desk, admin, ["requester"], condition="amount > 1000")
    assert await publish(desk, "small") == []
    assert (await publish(desk, "large", amount=1001))[0]["outcome"] == "ACCEPTED"
    [mistyped] = await publish(desk, "text", amount="6000")
    assert (mistyped["outcome"], mistyped["problems"][0]["field"]) == ("INVALID", "data.amount")


async def test_a_condition_that_no_event_could_pass_is_not_saved(desk, admin):
    refused = await subscribe(desk, admin, ["requester"], condition="amount > '1000'")
    assert "'1000' is text, which has no order" in refused.json()["detail"]


async def test_an_event_that_does_not_fit_is_in_the_history_and_can_be_replayed(desk, admin):
    await subscribe(desk, admin, ["requester"])
    [nobody] = await publish(desk, "who", requester=7)
    assert nobody["problems"][0]["field"] == "data.requester"
    [misfit] = await publish(desk, "what", month=5)
    assert codes(misfit) == ["invalid"]

    await desk.declare(key=desk.type, data_schema=schema(month={}))
    await admin.post(f"/notification-requests/{misfit['id']}/replay")
    await desk.relay()
    assert await desk.titles() == ["Payslip for 5"]


async def replay(desk, admin, request):
    assert (await admin.post(f"/notification-requests/{request['id']}/replay")).status_code == 202
    await desk.relay()
    return await desk.history(request["id"])


@pytest.mark.parametrize(
    "fault",
    [
        {"condition": "amout > 100"},
        {"recipients": [{"field": "payee"}]},
        {"recipients": [{"person": "nobody"}]},
    ],
)
async def test_a_replay_follows_the_mended_subscription_and_tells_nobody_twice(desk, admin, fault):
    await subscribe(desk, admin, [{"person": "max"}])
    mended = {"event_type": "payroll.paid", "notice_type": desk.type}
    mended |= {"recipients": [{"field": "payees"}], "condition": "amount > 100"}
    rule = (await admin.post("/subscriptions", json=mended | fault)).json()
    [refused] = [request for request in await publish(desk) if request["replayable"]]
    assert codes(await replay(desk, admin, refused)) == codes(refused)

    await admin.put(f"/subscriptions/{rule['id']}", json=mended)

    assert (await replay(desk, admin, refused))["outcome"] == "ACCEPTED"
    assert await desk.titles("pia") == await desk.titles("max") == ["Payslip for May"]


async def test_a_replay_tells_nobody_once_the_condition_is_false_or_the_rule_is_gone(desk, admin):
    rule = (await subscribe(desk, admin, ["requester"], condition="amout > 1000")).json()
    url = f"/subscriptions/{rule.pop('id')}"
    del rule["shipped"]
    [refused] = await publish(desk)

    await admin.put(url, json=rule | {"condition": "amount > 1000"})
    assert codes(await replay(desk, admin, refused)) == ["not_subscribed"]
    await admin.delete(url)
    assert codes(await replay(desk, admin, refused)) == ["no_subscription"]
    assert await desk.titles() == []


async def test_subscriptions_are_changed_and_deleted_by_admins_but_shipped_ones_stay(desk, admin):
    rule = (await subscribe(desk, admin, ["requester"])).json()
    url = f"/subscriptions/{rule.pop('id')}"
    del rule["shipped"]
    await admin.put(url, json=rule | {"recipients": [{"person": "max"}]})
    assert [n["recipient"] for n in (await publish(desk))[0]["notices"]] == ["max"]
    assert (await desk.module.delete(url)).status_code == 403

    await admin.delete(url)
    await publish(desk, "e2")

    async with desk.org.tx() as tx:
        assert await tx.scalars(sa.select(notice_requests.c.repeat_key)) == ["e1"]
    [shipped, *_] = (await admin.get("/subscriptions?shipped=true")).json()["items"]
    assert (await admin.delete(f"/subscriptions/{shipped['id']}")).status_code == 409
    assert (await admin.get("/subscriptions/nonsense")).status_code == 404


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"notice_type": "ntf.request_updat"}, "did you mean 'ntf.request_update'"),
        ({"condition": "amount >"}, "condition"),
        ({"recipients": ["requestor"]}, "did you mean 'requester'"),
        ({"recipients": [{"resolver": "MANAGER_AT_LEVEL"}]}, "level"),
        ({"recipients": [{"role": "a", "person": "b"}]}, "exactly one"),
    ],
)
async def test_a_faulty_subscription_is_refused_when_saved(desk, admin, changes, named):
    answer = await subscribe(desk, admin, **{"recipients": ["requester"]} | changes)
    assert answer.status_code == 422
    assert named in answer.json()["detail"]


async def test_an_override_is_previewed_saved_used_and_deleted(desk, admin):
    override = {"type": desk.type, "title": "{{ tenant.name }} pay: {{ data.month }}", "body": "B"}
    preview = await admin.post("/templates/preview", json=override | {"data": {"month": "June"}})
    assert preview.json()["examples"][0]["EMAIL"]["title"] == "Acme pay: June"
    assert (await admin.get("/templates")).json()["items"] == []

    assert (
        await (await desk.org.person("eve")).put("/templates", json=override)
    ).status_code == 403
    await admin.put("/templates", json=override)
    await desk.send()
    assert [item["locale"] for item in (await admin.get("/templates")).json()["items"]] == ["en"]
    await admin.delete(f"/templates/{desk.type}/en")
    await desk.send()

    assert await desk.titles() == ["Payslip for May", "Acme pay: May"]


async def test_an_override_must_pass_the_examples(desk, admin):
    override = {"type": desk.type, "title": "x" * 141, "body": "B"}
    assert "140" in (await admin.post("/templates/preview", json=override)).json()["problem"]
    assert (await admin.put("/templates", json=override)).json()["errors"][0]["field"] == "title"


async def test_an_override_that_fails_on_real_data_falls_back_and_says_so(desk, admin):
    await desk.declare(
        data_schema=schema(rows={"type": "array"}),
        examples=[{"rows": [1]}],
        templates=english("Shipped", "{{ data.rows | join }}"),
    )
    looping = "{% for a in data.rows %}{% for b in data.rows %}.{% endfor %}{% endfor %}"
    await admin.put("/templates", json={"type": desk.type, "title": "Ours", "body": looping})

    id = (await desk.send(data={"rows": [1000] * 500}))["notices"][0]["id"]

    assert await desk.titles() == ["Shipped"]
    why = (await admin.get(f"/notifications/{id}/explanation")).json()
    assert [step["code"] for step in why["steps"]] == ["named", "override_failed"]
    assert [step["code"] for step in why["channels"][0]["steps"]] == ["default", "shortened"]
