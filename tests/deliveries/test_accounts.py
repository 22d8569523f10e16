"""History, health, throttling and pace, with real SMTP servers for a tenant's own accounts."""

import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from activities.deliveries import sender_for
from ntf.channels.accounts.lookup import Accounts, default_accounts
from ntf.channels.provider import Channel, Misconfigured, Pace, Retry, Sent
from ntf.channels.sending import send_now
from ntf.channels.tables import channel_alerts, failing_accounts
from ntf.config import Config
from ntf.deliveries.attempts import send_due
from ntf.runtime import open_runtime
from tests.channels.fakes import message
from tests.channels.mail_server import Server
from tests.deliveries.test_alerts import alerted
from tests.support.deliveries import emitted, one_round, stored, to_the_end
from tests.support.sending import Scripted, plan, use_providers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")


@pytest.fixture
async def servers():
    both = [await Server().listen(), await Server().listen()]
    yield both
    for server in both:
        server.stop()


@pytest.fixture
async def ada(acme):
    return await acme.person("ada")


@pytest.fixture
async def other_worker(acme):
    async with open_runtime(acme.runtime.config) as runtime:
        yield runtime


def account(name, server, pace=None, **changes):
    settings = {"host": "127.0.0.1", "port": server.port, "security": "none"}
    settings |= {"sender": "hr@acme.example"} | changes
    given = {"provider": "smtp", "name": name, "settings": settings}
    return given if pace is None else given | {"pace": pace}


async def set_up(ada, *accounts):
    response = await ada.put("/channels/EMAIL", json={"providers": accounts})
    assert response.status_code == 200, response.text
    return response.json()["providers"]


async def problems(ada):
    accounts = (await ada.get("/channels/EMAIL")).json()["providers"]
    return [each["problem"] and each["problem"]["reason"] for each in accounts]


async def send_one(org):
    await plan(org)
    await to_the_end(org)


async def time_passes(org, **span):
    async with org.tx() as tx:
        for column in (failing_accounts.c.since, channel_alerts.c.at):
            await tx.execute(column.table.update().values({column: column - timedelta(**span)}))


async def on_two_workers(org, other, each):
    for _ in range(2):
        await plan(org, each)
    batches = {row.batch for row in await stored(org)}
    return await asyncio.gather(
        *(
            send_due(runtime, org.tenant, "EMAIL", batch, sender_for(runtime, "EMAIL"))
            for runtime, batch in zip([org.runtime, other], batches, strict=True)
        )
    )


@pytest.mark.parametrize("reason", ["smtp_535", "smtp_554"])
async def test_history_has_a_timed_row_for_each_account_tried(acme, ada, servers, reason):
    first, backup = servers
    first.replies["DATA"] = "554 5.7.1 Refused"
    login = {"username": "hr", "password": "wrong"} if reason == "smtp_535" else {}
    await set_up(ada, account("first", first, **login), account("backup", backup))
    await send_one(acme)

    [delivery] = (await ada.get("/deliveries")).json()["items"]
    rows = [(row["kind"], row["provider"], row["reason"]) for row in delivery["events"]]
    assert rows == [("NOT_SENT", "first", reason), ("SENT", "backup", None)]
    assert all(isinstance(row["duration_ms"], int) for row in delivery["events"])
    assert await problems(ada) == [reason, None]


async def test_health_follows_real_sends_both_ways_whichever_worker_makes_them(
    acme, ada, servers, other_worker
):
    first, backup = servers
    await set_up(ada, account("first", first), account("backup", backup))
    first.stop()
    await send_one(acme)
    assert await problems(ada) == ["smtp_unreachable", None]

    await first.listen(port=first.port)
    await send_now(other_worker, Channel.EMAIL, message(tenant=acme.tenant, address="e@x.example"))
    assert await problems(ada) == [None, None]


async def test_mail_outlasts_an_outage_that_is_longer_than_its_retries(acme, ada, servers):
    server = servers[0]
    await set_up(ada, account("first", server))
    server.stop()
    await plan(acme)
    for _ in range(len(acme.runtime.config.notice_retry_seconds) + 2):
        await one_round(acme, skip_waits=True)
    [held] = await stored(acme)
    assert (held.status, held.reason) == ("PENDING", "smtp_unreachable")
    assert held.attempts > len(acme.runtime.config.notice_retry_seconds) + 1

    await server.listen(port=server.port)
    await to_the_end(acme)
    assert (await stored(acme))[0].status == "SENT"


async def test_only_a_change_to_the_account_itself_clears_its_problem(acme, ada, servers):
    first, backup = servers
    wrong = account("first", first, username="hr", password="wrong")
    await set_up(ada, wrong, account("backup", backup))
    await send_one(acme)

    await set_up(ada, account("backup", backup), wrong)
    assert await problems(ada) == [None, "smtp_535"]
    await set_up(ada, account("first", first, username="hr", password="right"))
    assert await problems(ada) == [None]


async def test_one_busy_recipient_does_not_make_the_account_fail(acme, ada, servers):
    servers[0].replies["RCPT"] = "450 4.2.0 Greylisted"
    await set_up(ada, account("first", servers[0]))
    await plan(acme)
    await one_round(acme)
    assert ((await stored(acme))[0].reason, await problems(ada)) == ("smtp_450", [None])


async def test_admins_hear_once_of_a_failover_that_lasts(acme, ada, servers, monkeypatch):
    monkeypatch.setattr("ntf.channels.accounts.health.NOTE_AGAIN_SECONDS", 0)
    first, backup = servers
    await set_up(ada, account("first", first), account("backup", backup))
    first.stop()
    await send_one(acme)
    assert await emitted(acme, "ntf.channel.account_down") == []

    await time_passes(acme, minutes=5)
    await send_one(acme)
    [alert] = await emitted(acme, "ntf.channel.account_down")
    assert (alert["provider"], alert["backup"], alert["minutes"]) == ("first", True, 5)
    assert await alerted(acme, "ntf.channel_account_down") == ["ada", "omar"]


async def test_admins_hear_again_of_an_account_that_recovered_and_relapsed(acme, provider):
    provider.answers = [Misconfigured("smtp_535"), Sent()] * 3
    for hours, alerts in [(0, 1), (0, 1), (2, 2)]:
        await time_passes(acme, hours=hours)
        await send_one(acme)
        assert len(await emitted(acme, "ntf.channel.misconfigured")) == alerts


@pytest.mark.parametrize(
    ("reply", "alerts"),
    [
        ("432 4.3.2 Concurrent connections limit exceeded", 0),
        ("454 Throttling failure: Maximum sending rate exceeded", 0),
        ("554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException", 1),
    ],
)
async def test_throttling_and_quotas_outlast_the_retries(acme, ada, servers, reply, alerts):
    await set_up(ada, account("first", servers[0]))
    await plan(acme)
    for _ in range(10):
        servers[0].replies["DATA"] = reply
        [wait] = await one_round(acme, skip_waits=True)
        assert timedelta() < wait <= timedelta(minutes=5)
    await to_the_end(acme)

    assert [row.status for row in await stored(acme)] == ["SENT"]
    assert len(await emitted(acme, "ntf.channel.misconfigured")) == alerts


async def test_a_throttled_message_waits_as_asked_and_then_tries_the_backup(acme, monkeypatch):
    throttled = Scripted(Retry("http_429", timedelta(hours=1), throttled=True))
    use_providers(monkeypatch, acme, throttled, Scripted())
    await plan(acme)
    waits = [(await one_round(acme, skip_waits=True))[0] for _ in range(3)]
    assert waits == [timedelta(hours=1), timedelta(hours=1), None]


async def test_history_keeps_the_latest_fifty_rows(acme, monkeypatch):
    use_providers(monkeypatch, acme, *(Scripted(Misconfigured("no")) for _ in range(51)))
    await plan(acme)
    await one_round(acme)
    [row] = await stored(acme)
    assert [event["provider"] for event in row.events] == [f"p{n}" for n in range(1, 51)]


async def test_two_workers_share_the_minute_and_the_rest_wait_untried(
    acme, ada, servers, other_worker
):
    first, backup = servers
    await set_up(ada, account("first", first, {"per_minute": 5}), account("backup", backup))
    waits = await on_two_workers(acme, other_worker, each=6)

    assert (len(first.received), backup.received) == (5, [])
    waiting = await stored(acme, status="PENDING")
    assert [(row.reason, row.attempts, row.events) for row in waiting] == [("paced", 0, [])] * 7
    assert all(wait > timedelta(seconds=5) for wait in waits)

    await set_up(ada, account("first", first, {"per_minute": 12}))
    await one_round(acme, skip_waits=True)
    assert len(first.received) == 12


async def test_two_workers_share_the_connections(acme, ada, servers, other_worker):
    first = servers[0]
    first.seconds_per_message = 0.2  # Long enough for both workers to want both.
    await set_up(ada, account("first", first, {"connections": 2}))
    await on_two_workers(acme, other_worker, each=4)
    await to_the_end(acme)
    assert len(first.received) == 8
    assert first.most_at_once <= 2 and not first.connected()


async def test_past_the_days_limit_the_backup_sends_and_admins_hear(acme, ada, servers):
    first, backup = servers
    first.replies["DATA"] = "451 4.3.0 Not sent, so not counted"
    await set_up(ada, account("first", first, {"per_day": 2}), account("backup", backup))
    for _ in range(3):
        await send_one(acme)

    assert (len(first.received), len(backup.received)) == (2, 1)
    [alert] = await emitted(acme, "ntf.channel.misconfigured")
    assert alert["reason"] == "daily_limit_reached"


async def test_a_sign_in_link_does_not_queue_behind_a_flood(acme, ada, servers):
    await set_up(ada, account("first", servers[0], {"per_minute": 1}))
    await plan(acme, 3)
    await one_round(acme)
    await send_now(acme.runtime, Channel.EMAIL, message(tenant=acme.tenant, address="e@x.example"))
    assert len(servers[0].received) == 2


async def test_a_healthy_account_with_no_pace_sends_without_a_query(acme, provider):
    async with acme.tx() as tx:
        [route] = await acme.runtime.resource(Accounts).routes(tx, Channel.EMAIL)
    checkouts, pool = [], acme.runtime.db.engine.sync_engine.pool

    def count(*_):
        checkouts.append(1)

    sa.event.listen(pool, "checkout", count)
    await route.attempt(message(tenant=acme.tenant, address="e@x.example"))
    sa.event.remove(pool, "checkout", count)
    assert (len(provider.messages), checkouts) == (1, [])


async def test_a_pace_is_kept_when_left_out_and_refused_when_senseless(ada, servers):
    await set_up(ada, account("first", servers[0], {"per_day": 9}))
    [kept] = await set_up(ada, account("first", servers[0]))
    [lifted] = await set_up(ada, account("first", servers[0], {}))
    zero = [account("first", servers[0], {"per_day": 0})]
    refused = await ada.put("/channels/EMAIL", json={"providers": zero})

    assert (kept["pace_in_force"]["per_day"], lifted["pace_in_force"]["per_day"]) == (9, None)
    assert "providers.0.pace.per_day" in refused.json()["detail"]


def test_the_operators_accounts_take_a_pace_over_the_providers_own():
    app = {"tenant_id": "t", "client_id": "c", "client_secret": "s", "sender": "hr@acme.example"}
    config = Config(
        database_url="postgresql:///unused",
        secret="x" * 32,
        providers=[{"provider": "microsoft365", "settings": app, "pace": {"per_minute": 10}}],
        smtp_url="smtp://mail.example.com?pace.per_day=500&connections=2",
    )
    assert [account.pace_in_force for account in default_accounts(config)] == [
        Pace(connections=3, per_minute=10, per_day=10_000),
        Pace(per_day=500),
    ]
