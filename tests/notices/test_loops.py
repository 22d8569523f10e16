"""Subscriptions whose notices raise the events that they listen to."""

import pytest

from ntf.channels.provider import Permanent
from ntf.ids import new_id
from ntf.notices.tables import subscriptions
from tests.support.deliveries import stored, to_the_end
from tests.support.notices import codes, english, schema
from tests.support.sending import Scripted, use_providers
from tests.support.webhooks import subscribe

FAILED, REPORTED = "ntf.message.failed", "ntf.message.reported"


async def alert_type(desk, **changes):
    plain = {"data_schema": schema(), "examples": [{}], "templates": english("Trouble")}
    payslip, alert = desk.type, await desk.declare(**plain, collapse_seconds=0, **changes)
    desk.type = payslip
    return alert


def rule(type, condition=None, event=FAILED):
    whom = [{"person": "ada"}]
    return {"event_type": event, "notice_type": type, "recipients": whom, "condition": condition}


async def settle(desk):
    """Sends and relays until nothing new is made, and says how many deliveries that took."""
    before = None
    for _ in range(12):
        await desk.relay()
        await to_the_end(desk.org)
        count = len([row for row in await stored(desk.org) if row.channel != "IN_APP"])
        if count == before:
            return count
        before = count
    raise AssertionError("it never stopped")


@pytest.mark.parametrize(
    ("event", "condition", "is_loop"),
    [
        (FAILED, None, True),
        (FAILED, "channel == 'EMAIL'", True),
        (FAILED, "reason == 'smtp_550'", True),
        (FAILED, "channel == 'SMS'", False),
        (FAILED, "required", False),
        (FAILED, "notice_type != '{type}'", False),
        (REPORTED, "status == 'DELIVERED'", True),
        (REPORTED, "status == 'BOUNCED'", False),
        ("ntf.webhook.failed", None, False),
    ],
)
async def test_a_subscription_is_refused_if_its_own_notice_can_meet_it(
    desk, admin, event, condition, is_loop
):
    type = await alert_type(desk)
    body = rule(type, condition and condition.format(type=type), event)
    answer = await admin.post("/subscriptions", json=body)
    expected = (422, "subscription_loop") if is_loop else (201, None)
    assert (answer.status_code, answer.json().get("code")) == expected


async def test_a_notice_that_stays_in_the_app_can_report_every_failure(desk, admin):
    type = await alert_type(desk, channels={"supported": ["IN_APP"]})
    assert (await admin.post("/subscriptions", json=rule(type))).status_code == 201


async def test_a_loop_through_several_subscriptions_is_refused_and_named(desk, admin):
    a, b, c = [await alert_type(desk) for _ in range(3)]
    for cause, effect in ((a, b), (b, c), (desk.type, a)):
        saved = await admin.post("/subscriptions", json=rule(effect, f"notice_type == '{cause}'"))
        assert saved.status_code == 201
    closing = rule(a, f"notice_type == '{c}'")
    created = await admin.post("/subscriptions", json=closing)
    changed = await admin.put(f"/subscriptions/{saved.json()['id']}", json=closing)
    for answer in (created, changed):
        assert answer.json()["code"] == "subscription_loop"
        assert all(type in answer.text for type in (a, b, c))


async def test_loops_that_are_already_stored_tell_once_and_stop(desk, admin, monkeypatch):
    use_providers(monkeypatch, desk.org, Scripted(Permanent("refused")))
    rows = [rule(await alert_type(desk)) | {"id": new_id()} for _ in range(3)]
    async with desk.org.tx() as tx:
        await tx.execute(subscriptions.insert(), rows)
    await desk.send()

    assert await settle(desk) == 1 + 3
    refused = (await admin.get("/notification-requests?outcome=INVALID")).json()["items"]
    assert [codes(request) for request in refused] == [["subscription_loop"]] * 9


async def test_a_chain_of_subscriptions_that_is_no_loop_runs_to_its_end(desk, admin, monkeypatch):
    use_providers(monkeypatch, desk.org, Scripted(Permanent("refused")))
    a, b = [await alert_type(desk) for _ in range(2)]
    for cause, effect in ((desk.type, a), (a, b)):
        await admin.post("/subscriptions", json=rule(effect, f"notice_type == '{cause}'"))
    await desk.send()
    await settle(desk)
    assert [row.type for row in await desk.deliveries()] == [desk.type, a, b]


async def test_failing_mail_and_a_failing_webhook_do_not_report_each_other_for_ever(
    desk, admin, receiver, monkeypatch
):
    use_providers(monkeypatch, desk.org, Scripted(Permanent("refused")))
    await desk.configure({"webhooks.max_attempts": 1})
    receiver.status = 500
    await subscribe(desk.org, receiver.url, FAILED)
    await desk.send()
    for _ in range(4):
        await settle(desk)
        await desk.age(minutes=10)  # Past the window in which the alerts would fold.
    alerts = [title for title in await desk.titles("omar") if "webhook" in title]
    assert len(alerts) == 1
    refused = (await admin.get("/notification-requests?outcome=INVALID")).json()["items"]
    assert {code for request in refused for code in codes(request)} == {"subscription_loop"}
