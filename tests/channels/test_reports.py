"""Dead addresses and devices, however we learn of them: answers, callbacks and receipts."""

import json
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
import sqlalchemy as sa

from api.app import create_app
from ntf.channels import retention
from ntf.channels.provider import Channel
from ntf.channels.reports import check_receipts
from ntf.channels.sending import send_now
from ntf.channels.tables import awaited_receipts, devices, phones, suppressions
from ntf.config import Config
from ntf.runtime import open_runtime
from tests.channels.fakes import (
    EXPO_TOKEN,
    NUMBER,
    bounce,
    message,
    sns_post,
    stub_amazon,
    whatsapp_post,
)
from tests.support.org import Org


def outsider(org):
    """Calls as a provider does, with no token."""
    http = org.http("")
    del http.headers["Authorization"]
    return http


async def call_back(acme, url, body, headers=None):
    as_sns_does = {"content-type": "text/plain; charset=UTF-8"}
    return await outsider(acme.org).post(url, content=body, headers=headers or as_sns_does)


@pytest.fixture
async def ses_url(acme, fake):
    saved = await acme.set_up("EMAIL", fake.account("ses"))
    (route,) = await acme.routes(Channel.EMAIL)
    stub_amazon(route.account.provider)
    return saved["providers"][0]["callback_url"]


@pytest.fixture
async def whatsapp_url(acme, fake):
    await acme.eve.put("/phone/whatsapp", json={"opt_in": True})
    return (await acme.set_up("WHATSAPP", fake.account("whatsapp")))["providers"][0]["callback_url"]


async def test_a_bounce_suppresses_until_cleared_and_its_repeat_changes_nothing(acme, ses_url):
    await acme.change_eve(email="Eve@Bücher.example")
    post = sns_post(bounce("eve@xn--bcher-kva.example", acme.tenant))

    assert (await call_back(acme, ses_url, post)).status_code == 200
    assert await acme.reach(Channel.EMAIL) == "suppressed"
    (listed,) = (await acme.ada.get("/channels/suppressions?address=EVE")).json()["items"]
    assert (await acme.eve.delete(f"/channels/suppressions/{listed['id']}")).status_code == 403
    await acme.ada.delete(f"/channels/suppressions/{listed['id']}")
    await retention.prune(acme.runtime, acme.tenant)
    assert (await call_back(acme, ses_url, post)).status_code == 200

    assert await acme.reach(Channel.EMAIL) == ["Eve@Bücher.example"]
    (event,) = await acme.events("ntf.message.reported")
    assert (event["delivery_id"], event["status"], event["reason"]) == ("d1", "BOUNCED", "bounced")


async def test_a_forged_or_malformed_callback_changes_nothing(acme, ses_url, whatsapp_url):
    eve, tenant = acme.org.email("eve"), acme.tenant
    calls = [
        (403, ses_url, sns_post(bounce(eve, tenant), by="stranger")),
        (403, ses_url, b"[" * 5000),
        (403, ses_url.replace(tenant, "nobody"), sns_post(bounce(eve, tenant))),
        (403, whatsapp_url, whatsapp_post("read", tenant)[0]),
        (403, whatsapp_url, *whatsapp_post("read", tenant, secret="guess")),
        (422, ses_url, sns_post({"eventType": "Bounce", "bounce": 7})),
        (422, ses_url, sns_post(bounce("eve\0", tenant))),
        (422, whatsapp_url, *whatsapp_post("read", tenant, id="w" * 9000)),
        (422, whatsapp_url, *whatsapp_post("read", tenant, timestamp="soon")),
    ]
    for status, *call in calls:
        assert (await call_back(acme, *call)).status_code == status
    assert await acme.reach(Channel.EMAIL) == [eve]
    assert await acme.events("ntf.message.reported") == []


async def test_only_the_operators_account_reports_for_other_tenants(acme, fake, whatsapp_url):
    other = await Org.create(acme.runtime, acme.org.app)
    post = whatsapp_post("read", other.tenant)
    await call_back(acme, whatsapp_url, *post)
    assert await acme.events("ntf.message.reported", other.tenant) == []
    assert await acme.events("ntf.message.reported") == []

    given = acme.runtime.config.model_dump() | {"providers": [fake.account("whatsapp")]}
    async with open_runtime(Config(**given)) as runtime:
        http = outsider(Org(runtime, create_app(runtime), ""))
        await http.post("/callbacks/_default/whatsapp/whatsapp", content=post[0], headers=post[1])
    assert len(await acme.events("ntf.message.reported", other.tenant)) == 1


async def test_statuses_in_any_order_end_at_the_furthest(acme, whatsapp_url):
    for number, order in enumerate(permutations(["sent", "delivered", "read"])):
        for status in order:
            post = whatsapp_post(status, acme.tenant, id=f"wamid.{number}")
            await call_back(acme, whatsapp_url, *post)
        events = await acme.events("ntf.message.reported")
        assert events[-1]["status"] == "READ"
    assert [event["status"] for event in events].count("READ") == 6


async def test_a_number_that_is_not_on_whatsapp_rests_for_a_week(acme, whatsapp_url):
    post = whatsapp_post("failed", acme.tenant, errors=[{"code": 131026}])
    await call_back(acme, whatsapp_url, *post)
    now = datetime.now(UTC)
    assert await acme.reach(Channel.WHATSAPP, now + timedelta(days=6)) == "suppressed"
    assert await acme.reach(Channel.WHATSAPP, now + timedelta(days=8)) == [NUMBER]


async def test_metas_handshake_is_answered_only_with_the_right_token(acme, whatsapp_url):
    http, query = outsider(acme.org), {"hub.mode": "subscribe", "hub.challenge": "42"}
    right = await http.get(whatsapp_url, params=query | {"hub.verify_token": "s3cret-verify"})
    wrong = await http.get(whatsapp_url, params=query | {"hub.verify_token": "é"})
    assert (right.text, wrong.status_code) == ("42", 403)


async def test_a_device_belongs_to_whoever_last_registered_it(acme, fake):
    await acme.set_up("PUSH", fake.account("expo"))
    await acme.eve.post("/devices", json={"token": "an-fcm-token"})
    assert await acme.reach(Channel.PUSH) == "no_device"
    device = (await acme.eve.post("/devices", json={"token": EXPO_TOKEN})).json()
    assert await acme.reach(Channel.PUSH) == [EXPO_TOKEN]
    assert (await acme.ada.delete(f"/devices/{device['id']}")).status_code == 404

    await acme.ada.post("/devices", json={"token": EXPO_TOKEN})
    assert await acme.reach(Channel.PUSH) == "no_device"
    assert (await acme.ada.delete(f"/devices/{device['id']}")).status_code == 204


async def test_the_longest_unseen_devices_make_room(acme):
    for number in range(22):
        await acme.eve.post("/devices", json={"token": f"t{number}", "name": str(number)})
    names = [device["name"] for device in (await acme.eve.get("/devices")).json()["items"]]
    assert names == [str(number) for number in range(21, 1, -1)]


@pytest.fixture
async def push(acme, fake):
    await acme.set_up("PUSH", fake.account("expo"))
    await acme.eve.post("/devices", json={"token": EXPO_TOKEN})
    return message(tenant=acme.tenant, address=EXPO_TOKEN)


NOT_REGISTERED = {"status": "error", "details": {"error": "DeviceNotRegistered"}}


async def test_a_dead_ticket_removes_the_device(acme, fake, push):
    fake.script["send"] = 200, {"data": [NOT_REGISTERED]}
    await send_now(acme.runtime, Channel.PUSH, push)
    assert await acme.reach(Channel.PUSH) == "no_device"


async def test_a_receipt_is_asked_for_when_due_and_until_it_comes(acme, fake, push):
    sent = await send_now(acme.runtime, Channel.PUSH, push)
    await check_receipts(acme.runtime, acme.tenant)
    async with acme.org.tx() as tx:
        await tx.execute(awaited_receipts.update().values(due_at=tx.now))

    found = [await check_receipts(acme.runtime, acme.tenant)]
    fake.script["getReceipts"] = 200, json.dumps({"data": {sent.reference: NOT_REGISTERED}})
    found += [await check_receipts(acme.runtime, acme.tenant) for _ in range(2)]

    assert found == [0, 1, 0]
    assert fake.bodies("getReceipts") == [{"ids": [sent.reference]}] * 2
    assert await acme.reach(Channel.PUSH) == "no_device"


async def test_the_worker_asks_for_receipts_on_a_schedule(runtime):
    schedule = (await runtime.temporal.get_schedule_handle("ntf-receipts").describe()).schedule
    totals = await runtime.temporal.execute_workflow(
        schedule.action.workflow, id="receipts-by-hand", task_queue=schedule.action.task_queue
    )
    assert set(totals) == {"receipts"}  # A tenant that failed would add "failures".


async def test_erasing_a_person_leaves_none_of_their_addresses(acme, push, whatsapp_url):
    await send_now(acme.runtime, Channel.PUSH, push)
    undeliverable = whatsapp_post("failed", acme.tenant, errors=[{"code": 131026}])
    await call_back(acme, whatsapp_url, *undeliverable)
    tables = [awaited_receipts, devices, phones, suppressions]
    async with acme.org.tx() as tx:
        assert all([await tx.all(sa.select(table)) for table in tables])
        await retention.erase_person(tx, "eve")
        assert not any([await tx.all(sa.select(table)) for table in tables])
