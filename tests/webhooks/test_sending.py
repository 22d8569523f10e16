import ssl
from datetime import datetime, timedelta
from ipaddress import ip_network

import pytest
import sqlalchemy as sa
import trustme
from standardwebhooks.webhooks import Webhook

from ntf.db.base import tenants
from ntf.net.addresses import AddressGuard
from ntf.webhooks import posting, rules
from ntf.webhooks.messages import fan_out
from ntf.webhooks.posting import Poster
from ntf.webhooks.tables import webhook_endpoints
from tests.support.deliveries import emitted, one_round, stored, to_the_end
from tests.support.receiver import Receiver
from tests.support.webhooks import publish, subscribe


async def queued(org, count=1, **data):
    ids = await publish(org, count, **data)
    await org.drain("event")
    return ids


def resolving_to_loopback(monkeypatch, org, allowed=True):
    async def resolver(host):
        return ["127.0.0.1"]

    guard = AddressGuard([ip_network("127.0.0.1/32")] if allowed else [], resolver)
    monkeypatch.setattr(org.runtime.resource(Poster), "guard", guard)


def test_the_timestamp_is_unix_time_whatever_the_zone():
    key = Webhook(rules.new_secret())
    at = datetime.fromisoformat("2026-01-01T07:00+07:00")
    headers = rules.signed_headers([key], "m1", at, b"{}")
    assert headers["webhook-timestamp"] == "1767225600"
    assert headers["webhook-signature"] == key.sign(
        "m1", datetime.fromisoformat("2026-01-01T00:00Z"), "{}"
    )


async def test_the_standard_library_verifies_the_exact_bytes_sent(idle_org, endpoint, receiver):
    [id] = await queued(idle_org, note='छुट्टी "x" \u2028 😀', amount=1.5)
    await one_round(idle_org)
    [request] = receiver.requests
    payload = Webhook(endpoint["secret"]).verify(request.body, request.headers)
    assert payload["data"] == {"n": 0, "note": 'छुट्टी "x" \u2028 😀', "amount": 1.5}
    assert (payload["type"], payload["tenant"]) == ("leave.approved", idle_org.tenant)
    assert request.headers["webhook-id"] == str(id)


async def test_an_endpoint_gets_only_the_types_it_asked_for(idle_org, receiver):
    await subscribe(idle_org, receiver.url, "leave.*", "claim.paid")
    for type in ("leave.approved", "leaver.left", "claim.paid", "claim.paid.twice", "leave"):
        await queued(idle_org, type=type)
    await one_round(idle_org)
    assert [r.json["type"] for r in receiver.requests] == ["leave.approved", "claim.paid"]


async def test_a_tenant_with_no_endpoint_costs_one_statement(idle_org):
    statements = []
    async with idle_org.tx() as tx:
        connection = tx.connection.sync_connection
        sa.event.listen(connection, "before_execute", lambda *call: statements.append(call))
        await fan_out(idle_org.runtime, tx, [object()] * 100)
    assert len(statements) == 1


async def test_a_batch_shares_its_connections(idle_org, endpoint, receiver):
    await queued(idle_org, 60)
    await to_the_end(idle_org)
    assert len(receiver.requests) == 60
    assert receiver.connections <= 16


async def test_eight_attempts_span_about_a_day_and_end_as_a_dead_letter(
    idle_org, owner, endpoint, receiver
):
    receiver.status = 500
    await queued(idle_org)
    *waits, last = [(await one_round(idle_org, skip_waits=True))[0] for _ in range(8)]

    assert last is None
    assert timedelta(hours=18) < sum(waits, timedelta()) < timedelta(hours=29)
    assert len({(r.headers["webhook-id"], r.body) for r in receiver.requests}) == 1
    [dead] = (await owner.get("/webhooks/dead-letters")).json()["items"]
    assert [event["kind"] for event in dead["events"]] == ["RETRY"] * 7 + ["FAILED"]
    assert {event["http_status"] for event in dead["events"]} == {500}
    [event] = await emitted(idle_org, "ntf.webhook.failed")
    assert (event["reason"], event["attempts"], event["disabled"]) == ("http_500", 8, False)


async def test_a_tenant_sets_its_own_schedule(idle_org, endpoint, receiver):
    async with idle_org.tx() as tx:
        settings = {"webhooks.max_attempts": 3, "webhooks.retry_seconds": [1000]}
        await tx.execute(tenants.update().values(settings=settings))
    receiver.status = 404
    await queued(idle_org)
    *waits, last = [(await one_round(idle_org, skip_waits=True))[0] for _ in range(3)]
    assert last is None
    assert all(800 <= wait.total_seconds() <= 1200 for wait in waits)


async def test_retry_after_is_honoured(idle_org, endpoint, receiver):
    receiver.script = ["429 Slow down\r\nretry-after: 600"]
    await queued(idle_org)
    assert await one_round(idle_org) == [timedelta(seconds=600)]
    await one_round(idle_org)
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("answer", "status", "reason"),
    [
        ("307 Moved\r\nlocation: /elsewhere", "PENDING", "http_307"),
        (b"not HTTP at all\r\n\r\n", "PENDING", "connection_lost"),
        (b"HTTP/1.1 200 OK\r\n", "PENDING", "timeout"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nunfinished", "SENT", None),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9999999999\r\n\r\n" + b"x" * 10**5, "SENT", None),
    ],
    ids=["redirect", "garbage", "stalled head", "stalled body", "endless body"],
)
async def test_only_a_2xx_succeeds_whatever_follows_it(
    idle_org, endpoint, receiver, monkeypatch, answer, status, reason
):
    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 1)
    receiver.script = [answer]
    await queued(idle_org)
    await one_round(idle_org)
    [row] = await stored(idle_org)
    assert (row.status, row.reason, len(receiver.requests)) == (status, reason, 1)


async def test_a_410_disables_the_endpoint_and_keeps_its_queue_for_replay(
    idle_org, owner, endpoint, receiver
):
    receiver.script = [410]
    await queued(idle_org)
    await queued(idle_org)
    await to_the_end(idle_org)

    assert (await owner.get(endpoint["path"])).json()["disabled_reason"] == "gone"
    dead = (await owner.get(endpoint["path"] + "/deliveries?dead=true")).json()["items"]
    assert [letter["reason"] for letter in dead] == ["endpoint_disabled", "http_410"]
    assert [event["disabled"] for event in await emitted(idle_org, "ntf.webhook.failed")] == [True]


@pytest.mark.parametrize(
    ("failing_days", "quiet_days", "disabled"),
    [(4.9, 0, None), (5.1, 0, "kept_failing"), (9, 8, None)],
)
async def test_five_days_of_unbroken_failure_disable_an_endpoint(
    idle_org, owner, endpoint, receiver, failing_days, quiet_days, disabled
):
    async with idle_org.tx() as tx:
        since, last = (tx.now - timedelta(days) for days in (failing_days, quiet_days))
        await tx.execute(
            webhook_endpoints.update().values(failing_since=since, last_failed_at=last)
        )
    receiver.status = 503
    await queued(idle_org)
    await one_round(idle_org)
    assert (await owner.get(endpoint["path"])).json()["disabled_reason"] == disabled


async def test_a_success_ends_a_run_of_failures(idle_org, owner, endpoint, receiver):
    receiver.script = [503]
    await queued(idle_org)
    await one_round(idle_org)
    assert (await owner.get(endpoint["path"])).json()["failing_since"]
    await to_the_end(idle_org)
    assert (await owner.get(endpoint["path"])).json()["failing_since"] is None


async def test_two_dead_endpoints_do_not_report_each_other_for_ever(idle_org, receiver):
    receiver.status = 500
    for _ in range(2):
        await subscribe(idle_org, receiver.url, "leave.*", "ntf.webhook.*")
    await publish(idle_org)
    for _ in range(3):
        await idle_org.drain("event")
        await to_the_end(idle_org)
    assert len(await emitted(idle_org, "ntf.webhook.failed")) == 2
    assert len(await stored(idle_org, channel="WEBHOOK")) == 4


async def test_the_address_is_checked_again_before_sending(idle_org, receiver, monkeypatch):
    resolving_to_loopback(monkeypatch, idle_org)
    await subscribe(idle_org, f"http://hooks.test:{receiver.port}/")
    resolving_to_loopback(monkeypatch, idle_org, allowed=False)
    await queued(idle_org)
    await one_round(idle_org)
    assert [row.reason for row in await stored(idle_org)] == ["address_not_public"]
    assert receiver.connections == 0


@pytest.mark.parametrize(("host", "reason"), [("hooks.test", None), ("other.test", "tls_failed")])
async def test_https_goes_to_the_checked_address_and_verifies_the_name(
    idle_org, monkeypatch, host, reason
):
    authority = trustme.CA()
    serving, trusting = (
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    authority.issue_cert("hooks.test").configure_cert(serving)
    authority.configure_trust(trusting)
    monkeypatch.setattr(idle_org.runtime.resource(Poster), "_tls", trusting)
    resolving_to_loopback(monkeypatch, idle_org)
    async with Receiver.running(serving) as receiver:
        await subscribe(idle_org, f"https://{host}:{receiver.port}/in?key=1")
        await queued(idle_org)
        await one_round(idle_org)
    assert [(row.attempts, row.reason) for row in await stored(idle_org)] == [(1, reason)]
    arrived = [(request.headers["host"], request.path) for request in receiver.requests]
    assert arrived == ([] if reason else [(f"{host}:{receiver.port}", "/in?key=1")])
