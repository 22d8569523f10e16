"""What must always hold of notices, one test for each promise."""

import asyncio
import logging
import uuid

import pytest
import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.db.base import metadata
from ntf.deliveries import claims
from ntf.deliveries.models import Status
from ntf.deliveries.tables import deliveries
from ntf.directory.tables import people
from ntf.notices import retention
from ntf.notices.intake import requests
from ntf.notices.models import NoticeRequest
from ntf.notices.tables import notice_requests, notices
from ntf.outbox.relay import Relay
from ntf.outbox.tables import outbox
from tests.support.notices import Desk, codes, definition, english
from tests.support.org import CONSUMERS, Org


async def count(org, table):
    async with org.tx() as tx:
        return await tx.scalar(sa.select(sa.func.count()).select_from(table))


async def race(desk, ids):
    """Each request is planned by a transaction of its own, all at once."""
    relay = Relay(desk.org.runtime, CONSUMERS)
    taken = [relay.relay_batch(desk.org.tenant, "notification", only=id) for id in ids]
    assert await asyncio.gather(*taken) == [1] * len(ids)


async def test_a_producers_rollback_leaves_nothing_and_its_commit_leaves_one_entry(desk):
    org, request = desk.org, NoticeRequest.parse(desk.request())
    with pytest.raises(ZeroDivisionError):
        async with org.tx() as tx:
            await requests.submit(tx, Caller.operator(org.tenant), request)
            raise ZeroDivisionError
    assert (await count(org, outbox), await count(org, notice_requests)) == (0, 0)

    async with org.tx() as tx:
        await requests.submit(tx, Caller.operator(org.tenant), request)
        await desk.relay()
        assert await desk.titles() == []
    assert await count(org, outbox) == 1
    await desk.relay()
    assert await desk.titles() == ["Payslip for May"]


async def test_a_request_is_unique_by_service_repeat_key_and_kind(desk):
    body = desk.request(repeat_key="may")
    posts = [desk.module.post("/notification-requests", json=body) for _ in range(8)]
    answers = [answer.json() for answer in await asyncio.gather(*posts)]
    assert len({answer["id"] for answer in answers}) == 1
    assert sorted(answer["duplicate"] for answer in answers) == [False] + [True] * 7

    other = await (await desk.org.service("claims")).post("/notification-requests", json=body)
    cancel = await desk.module.post("/notification-requests/cancel", json={"repeat_key": "may"})
    assert (other.json()["duplicate"], cancel.json()["duplicate"]) == (False, False)
    assert await count(desk.org, notice_requests) == 3


async def test_an_occurrence_gives_a_person_one_notice_in_a_race_and_after_pruning(desk):
    await race(desk, [await desk.submit(occurrence="may") for _ in range(6)])
    assert await desk.titles() == ["Payslip for May"]

    await desk.age(days=400)
    await retention.prune(desk.org.runtime, desk.org.tenant)
    again = await desk.send(["eve", "max"], occurrence="may")
    assert [notice["recipient"] for notice in again["notices"]] == ["max"]
    assert codes(again) == ["duplicate_occurrence"]
    assert await desk.titles() == []


async def test_only_active_people_of_the_tenant_are_kept_and_each_refusal_is_recorded(desk):
    other = await Org.create(desk.org.runtime, desk.org.app)
    async with other.tx() as tx:
        await tx.execute(people.insert(), {"id": "zoe", "name": "Zoe"})
    for person, status in (("max", "INVITED"), ("pia", "PORTAL"), ("dana", "INACTIVE")):
        await desk.change_person(person, status=status)

    sent = await desk.send(["eve", "zoe", "max", "pia", "dana"])

    assert [notice["recipient"] for notice in sent["notices"]] == ["eve"]
    assert {problem["person"]: problem["code"] for problem in sent["problems"]} == dict.fromkeys(
        ["zoe", "max", "pia", "dana"], "isolation_refused"
    )


async def test_201_people_after_exclusions_invalidate_the_whole_request(desk):
    crowd = [f"p{number}" for number in range(201)]
    async with desk.org.tx() as tx:
        await tx.execute(people.insert(), [{"id": id, "name": id} for id in crowd])

    refused = await desk.send(crowd)
    assert (refused["outcome"], codes(refused)) == ("INVALID", ["audience_too_large"])
    assert await count(desk.org, notices) == 0

    accepted = await desk.send(crowd, exclude=["p0"])
    assert (accepted["outcome"], len(accepted["notices"])) == ("ACCEPTED", 200)


async def test_only_the_system_tenant_takes_the_system_audience(desk, system):
    system.type = await desk.declare(audience_kinds=["SYSTEM", "PEOPLE"])

    refused = await desk.send(audience={"system": True, "people": ["eve"]})
    assert (refused["outcome"], codes(refused)) == ("INVALID", ["audience_kind_not_allowed"])
    assert await count(desk.org, notices) == 0

    [notice] = (await system.send(audience={"system": True}))["notices"]
    assert notice["recipient"] is None
    assert (await system.module.get("/notifications")).json()["items"][0]["id"] == notice["id"]

    await desk.send()
    with pytest.raises(sa.exc.IntegrityError, match="notices_recipient_check"):
        async with desk.org.tx() as tx:
            await tx.execute(notices.update().values(recipient=None))


async def test_one_racing_consumer_wins_the_send_and_a_final_status_never_reopens(desk):
    await desk.send(repeat_key="may")
    [email] = await desk.deliveries()

    async def consume(lease):
        async with desk.org.tx() as tx:
            return [(lease, won) for won in await claims.claim(tx, email.batch, lease)]

    tries = await asyncio.gather(*(consume(uuid.uuid4()) for _ in range(6)))
    [(lease, won)] = [claim for claimed in tries for claim in claimed]
    async with desk.org.tx() as tx:
        await claims.record(tx, lease, [claims.Outcome(won, Status.SENT, attempted=True)])

    await desk.cancel("may")
    with pytest.raises(sa.exc.DBAPIError, match="final"):
        async with desk.org.tx() as tx:
            await tx.execute(deliveries.update().values(status="PENDING", finished_at=None))
    assert [row.status for row in await desk.deliveries()] == ["SENT"]


async def test_unread_leaves_out_what_is_read_archived_withdrawn_or_expired(desk):
    eve = await desk.org.person("eve")
    await desk.send(data={"month": "expired"})
    await desk.age(days=8)
    ids = {}
    for name in ("read", "archive", "withdrawn", "fresh"):
        ids[name] = (await desk.send(repeat_key=name, data={"month": name}))["notices"][0]["id"]
    for name in ("read", "archive"):
        await eve.post(f"/notifications/{ids[name]}/{name}")
    await desk.cancel("withdrawn")

    unread = await desk.centre(unread=True)

    assert ([item["id"] for item in unread["items"]], unread["unread_count"]) == ([ids["fresh"]], 1)
    assert [item["status"] for item in (await desk.centre())["items"]][-1] == "EXPIRED"


async def test_records_and_configuration_stay_in_their_tenant_while_types_are_shared(desk, admin):
    sent = await desk.send(occurrence="may")
    await desk.prefer(channels={"EMAIL": False})
    await admin.put("/templates", json={"type": desk.type, "title": "Ours", "body": "Ours"})
    rule = {"event_type": "paid", "notice_type": desk.type, "recipients": ["admins"]}
    await admin.post("/subscriptions", json=rule)
    await admin.post(f"/notice-types/{desk.type}/disable")
    org = await Org.create(desk.org.runtime, desk.org.app)
    other = Desk(org, await org.service("payroll"))
    other.type = desk.type

    for name, table in metadata.tables.items():
        if ("notice" in name or "subscriptions" in name) and name != "ntf.notice_types":
            assert (await count(desk.org, table), await count(org, table)) == (1, 0), name
    assert (await other.history(sent["id"]))["status"] == 404
    await other.send(occurrence="may")
    assert await other.titles() == ["Payslip for May"]


async def test_registration_keeps_category_and_mode_and_retirement_keeps_history(desk, system):
    sent, url = await desk.send(), f"/notice-types/{desk.type}"
    for change in ({"category": "BILLING"}, {"preference_mode": "MANDATORY"}):
        answer = await system.module.put(url, json=definition(key=desk.type, **change))
        assert (answer.status_code, answer.json()["field"]) == (409, *change)
        assert "new key" in answer.json()["detail"]

    await system.module.post(f"{url}/retire")

    assert (await desk.module.get(url)).json()["definition"]["status"] == "RETIRED"
    assert (await desk.history(sent["id"]))["outcome"] == "ACCEPTED"
    assert await desk.titles() == ["Payslip for May"]
    refused = await desk.send()
    assert (refused["outcome"], codes(refused)) == ("DISABLED", ["type_retired"])


async def test_logs_and_history_hold_no_wording_address_or_link(desk, admin, caplog):
    caplog.set_level(logging.DEBUG, "ntf")
    await desk.declare(
        destination="https://pay.example.com/{{ data.month }}",
        templates=english("Payslip for {{ data.month }}"),
    )
    await desk.send(data={"month": "s3cret"})
    await desk.send(data={"month": ["s3cret"]})
    # A real fault in the middle of planning, which the relay logs with its traceback.
    await desk.change_person("max", timezone="Nowhere/Land")
    await desk.submit(["max"], data={"month": "s3cret"})
    await desk.relay()

    listed = (await admin.get("/notification-requests")).json()["items"]
    assert [item["outcome"] for item in listed] == ["PENDING", "INVALID", "ACCEPTED"]
    seen = [(await admin.get(f"/notification-requests/{item['id']}")).text for item in listed]
    assert "failed" in caplog.text
    for private in ("s3cret", desk.org.email("eve"), "pay.example.com"):
        assert private not in caplog.text + "".join(seen)


async def test_ten_repeats_at_the_same_moment_fold_into_one_notice_with_a_count_of_nine(desk):
    await race(desk, [await desk.submit(subject="slip-5") for _ in range(10)])

    [notice] = (await desk.centre())["items"]
    assert notice["collapsed_count"] == 9
    assert len(await desk.deliveries()) == 1
