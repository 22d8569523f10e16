from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from ntf.notices import retention
from ntf.notices.tables import notice_requests
from ntf.outbox.relay import Relay
from ntf.outbox.retention import prune as prune_outbox
from ntf.outbox.tables import outbox
from tests.support.notices import channels, codes, definition, english, schema
from tests.support.org import CONSUMERS


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


async def test_a_request_becomes_a_notice_and_an_email_for_each_person(desk):
    sent = await desk.send(audience={"people": ["eve"], "roles": ["hr_manager"]}, exclude=["hugo"])

    assert sent["outcome"] == "ACCEPTED"
    assert {notice["recipient"] for notice in sent["notices"]} == {"eve", "hana"}
    assert channels(sent) == {"IN_APP": ("SENT", "default"), "EMAIL": ("PENDING", "default")}
    assert {row.content["body"] for row in await desk.deliveries()} == {"Hello Eve.", "Hello Hana."}


@pytest.mark.parametrize(
    ("changes", "outcome", "field"),
    [
        ({"data": {}}, "INVALID", "data.month"),
        ({"data": {"month": 5}}, "INVALID", "data.month"),
        ({"data": {"month": "May", "salary": 1}}, "INVALID", "data.salary"),
        ({"type": "payroll.nothing"}, "INVALID", "type"),
        ({"type": "ntf.task_assigned"}, "INVALID", "type"),
        ({"repeat_key": "a", "replaces": "a"}, "INVALID", "replaces"),
        ({"audience": {"roles": ["nobody"]}}, "EMPTY_AUDIENCE", "audience"),
        ({"expires_at": "2020-01-01T00:00:00Z"}, "EXPIRED", "expires_at"),
        ({"not_before": from_now(days=2), "expires_at": from_now(days=1)}, "EXPIRED", "expires_at"),
    ],
)
async def test_a_request_that_tells_nobody_names_its_field(desk, changes, outcome, field):
    sent = await desk.send(**changes)
    assert (sent["outcome"], sent["problems"][0]["field"], sent["notices"]) == (outcome, field, [])


async def test_more_requests_than_one_transaction_takes_all_arrive_in_order(desk):
    months = [str(number) for number in range(12)]
    for month in months:
        await desk.submit(audience={"roles": ["org_owner"]}, data={"month": month})
    assert await Relay(desk.org.runtime, CONSUMERS).relay_batch(desk.org.tenant, "notification")
    assert len(await desk.titles("omar")) == 3
    await desk.relay()
    assert await desk.titles("omar") == [f"Payslip for {month}" for month in reversed(months)]


async def test_whatever_sql_submits_ends_with_a_visible_outcome(desk):
    bodies = [
        "null",
        "[1]",
        '{"repeat_key": 5}',
        '{"repeat_key": "' + "k" * 9000 + '"}',
        '{"repeat_key": "deep", "data": ' + "[" * 500 + "]" * 500 + "}",
        '{"repeat_key": "huge", "not_before": 1e9999, "correlation_id": {"a": 1}}',
    ]
    submit = sa.text("SELECT ntf.submit_notification('payroll', :kind, CAST(:body AS jsonb))")
    async with desk.org.tx() as tx:
        for body in bodies:
            await tx.execute(submit, {"kind": "notification", "body": body})
        await tx.execute(submit, {"kind": "cancel", "body": "{}"})
    await desk.relay()

    listed = (await desk.module.get("/notification-requests")).json()["items"]
    assert [(item["outcome"], bool(item["problems"])) for item in listed] == [("INVALID", True)] * 7


async def test_a_cancel_withdraws_the_notice_and_stops_its_email(desk):
    sent = await desk.send(repeat_key="may")
    assert (await desk.cancel("may"))["outcome"] == "ACCEPTED"

    after = await desk.history(sent["id"])
    assert (after["outcome"], after["notices"][0]["status"]) == ("CANCELLED", "WITHDRAWN")
    assert channels(after)["EMAIL"] == ("CANCELLED", "cancelled")
    assert await desk.titles() == []


async def test_a_cancel_holds_when_it_comes_first_or_in_the_same_batch(desk):
    await desk.cancel("early")
    assert (await desk.send(repeat_key="early"))["outcome"] == "CANCELLED"

    together = await desk.submit(repeat_key="together")
    await desk.cancel("together")
    assert (await desk.history(together))["outcome"] == "CANCELLED"
    assert await desk.deliveries() == []


async def test_a_cancel_reaches_neither_a_settled_request_nor_another_services(desk):
    sent = await desk.send(repeat_key="may")
    claims = await desk.org.service("claims")
    await claims.post("/notification-requests/cancel", json={"repeat_key": "may"})
    await desk.relay()
    await desk.age(days=7, minutes=1)

    assert codes(await desk.cancel("may")) == ["settled"]
    assert (await desk.history(sent["id"]))["outcome"] == "ACCEPTED"
    assert (await claims.get(f"/notification-requests/{sent['id']}")).status_code == 404


async def test_a_scheduled_request_waits_for_its_time_and_can_be_cancelled_meanwhile(desk):
    kept = await desk.send(not_before=from_now(hours=1))
    dropped = await desk.send(repeat_key="dropped", not_before=from_now(hours=1))
    await desk.cancel("dropped")
    assert (kept["outcome"], await desk.titles()) == ("PENDING", [])
    assert (await desk.history(dropped["id"]))["outcome"] == "CANCELLED"

    await desk.relay(now=datetime.now(UTC) + timedelta(minutes=59))
    assert await desk.titles() == []
    await desk.relay(now=datetime.now(UTC) + timedelta(minutes=61))
    assert await desk.titles() == ["Payslip for May"]


async def test_a_replacement_withdraws_its_predecessor_and_takes_over_its_occurrence(desk):
    same = {"occurrence": "may", "subject": "slip"}
    first = await desk.send(repeat_key="v1", **same)
    await desk.send(repeat_key="v2", replaces="v1", data={"month": "May, corrected"}, **same)

    assert (await desk.history(first["id"]))["outcome"] == "REPLACED"
    assert await desk.titles() == ["Payslip for May, corrected"]
    assert [row.status for row in await desk.deliveries()] == ["CANCELLED", "PENDING"]


async def test_a_request_that_arrives_after_its_replacement_is_replaced(desk):
    await desk.send(repeat_key="v2", replaces="v1", data={"month": "June"})
    assert (await desk.send(repeat_key="v1"))["outcome"] == "REPLACED"
    assert await desk.titles() == ["Payslip for June"]


@pytest.mark.parametrize(
    ("scope", "occurrence", "outcome"),
    [
        ("NONE", "may", "INVALID"),
        ("OCCURRENCE", "june", "INVALID"),
        ("OCCURRENCE", "may", "ACCEPTED"),
    ],
)
async def test_a_type_limits_what_may_be_replaced(desk, scope, occurrence, outcome):
    await desk.declare(replacement_scope=scope)
    await desk.send(repeat_key="v1", occurrence="may")
    assert (await desk.send(replaces="v1", occurrence=occurrence))["outcome"] == outcome
    assert len(await desk.titles()) == 1


async def test_a_repeat_folds_within_the_window_counted_from_the_first(desk):
    eve = await desk.org.person("eve")
    await desk.send(subject="slip")
    await eve.post("/notifications/read-all")
    await desk.age(seconds=70)
    await desk.send(subject="slip", data={"month": "June"})
    [folded] = (await desk.centre(unread=True))["items"]
    assert (folded["title"], folded["collapsed_count"]) == ("Payslip for June", 1)

    await desk.age(seconds=70)
    for differently in ({"subject": "slip"}, {"subject": "slip", "scope": "b"}, {}, {}):
        await desk.submit(**differently)
    await desk.relay()
    assert [item["collapsed_count"] for item in (await desk.centre())["items"]] == [0, 0, 0, 0, 1]


async def test_a_folded_notice_keeps_the_newest_fifty_references(desk):
    ids = [await desk.submit(subject="slip") for _ in range(53)]
    await desk.relay()
    [notice] = (await desk.centre())["items"]
    why = await (await desk.org.person("eve")).get(f"/notifications/{notice['id']}/explanation")
    assert (notice["collapsed_count"], why.json()["collapsed_requests"]) == (52, ids[3:])


async def test_cancelling_one_of_several_folded_requests_takes_back_only_its_words(desk):
    for month in ("May", "June", "July"):
        await desk.send(repeat_key=month, subject="slip", data={"month": month})
    for month, left in (
        ("July", ["Payslip for June"]),
        ("May", ["Payslip for June"]),
        ("June", []),
    ):
        await desk.cancel(month)
        assert await desk.titles() == left
        unsent = [row for row in await desk.deliveries() if row.status == "PENDING"]
        assert [row.content["title"] for row in unsent] == left


async def test_a_refused_request_can_be_replayed_once_its_cause_is_mended(desk):
    key = definition()["key"]
    refused = await desk.send(type=key)
    url = f"/notification-requests/{refused['id']}/replay"
    await desk.declare(key=key)

    assert (await desk.module.post(url)).json()["outcome"] == "PENDING"
    assert (await desk.module.post(url)).status_code == 409
    await desk.relay()
    assert await desk.titles() == ["Payslip for May"]
    assert (await desk.module.post(url)).json()["code"] == "not_replayable"


async def test_a_parked_request_shows_as_failed_and_can_be_replayed(desk, admin):
    await desk.change_person("eve", timezone="Nowhere/Land")
    id = await desk.submit()
    async with desk.org.tx() as tx:
        await tx.execute(outbox.update().values(attempts=5))
    await desk.relay()
    [failed] = (await admin.get("/notification-requests?outcome=FAILED")).json()["items"]
    assert (failed["id"], codes(failed), failed["replayable"]) == (id, ["failed"], True)
    assert await desk.titles("ada") == ["Background work is parked"]

    await desk.change_person("eve", timezone=None)
    await admin.post(f"/notification-requests/{id}/replay")
    await desk.relay()
    assert await desk.titles() == ["Payslip for May"]


async def test_data_that_the_wording_cannot_render_tells_nobody(desk):
    await desk.declare(
        data_schema=schema(rows={"type": "array"}),
        examples=[{"rows": [1]}],
        templates=english("Rows", "{% for row in data.rows %}x{% endfor %}"),
    )
    sent = await desk.send(["eve", "max"], data={"rows": [1] * 1001})
    assert (sent["outcome"], codes(sent), sent["notices"]) == ("INVALID", ["wording_failed"], [])


async def test_pruning_removes_old_rows_and_still_knows_repeats_and_cancels(desk):
    org = desk.org
    old = await desk.send(repeat_key="old")
    await desk.send(data={"month": "June"}, expires_at=from_now(days=300))
    await desk.cancel("never")
    await desk.emit("ntf.outbox.parked", {"kind": "event", "reason": "KeyError"})
    waiting = await desk.submit(not_before=from_now(days=250))

    await retention.prune(org.runtime, org.tenant, datetime.now(UTC) + timedelta(days=179))
    assert await prune_outbox(org.runtime, org.tenant, datetime.now(UTC) + timedelta(days=2))
    assert (await desk.history(old["id"]))["outcome"] == "ACCEPTED"
    assert len(await desk.titles()) == 2
    await retention.prune(org.runtime, org.tenant, datetime.now(UTC) + timedelta(days=181))

    assert await desk.titles() == ["Payslip for June"]
    assert len(await desk.deliveries()) == 1
    async with org.tx() as tx:
        rows = await tx.all(sa.select(notice_requests).order_by(notice_requests.c.id))
    assert [row.body is not None for row in rows] == [False, True, False, True]
    assert await desk.submit(repeat_key="old") == old["id"]
    assert (await desk.send(repeat_key="never"))["outcome"] == "CANCELLED"
    assert (await desk.history(waiting))["outcome"] == "PENDING"


async def test_people_neither_send_requests_nor_read_the_history(desk):
    eve = await desk.org.person("eve")
    assert (await eve.post("/notification-requests", json=desk.request())).status_code == 403
    assert (await eve.get("/notification-requests")).status_code == 403
