import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest
import sqlalchemy as sa

from ntf.channels.provider import Retry, Sent
from ntf.deliveries import attempts, claims, lanes, queue
from ntf.deliveries.claims import Outcome
from ntf.deliveries.models import Status
from ntf.deliveries.tables import deliveries
from ntf.outbox.tables import outbox
from tests.support.deliveries import one_round, stored, to_the_end
from tests.support.sending import plan
from tests.support.waiting import eventually


async def claim(org, batch, lease=None, now=None):
    async with org.tx(now) as tx:
        return await claims.claim(tx, batch, lease or uuid4())


async def test_a_hundred_share_a_batch_and_in_app_needs_none(acme):
    await plan(acme, 5, channel="IN_APP", status=Status.SENT)
    await plan(acme, 501)
    async with acme.tx() as tx:
        assert len(await tx.all(sa.select(outbox).filter_by(kind=queue.FIRST_ATTEMPT))) == 6
    assert len(await stored(acme)) == 506


async def test_one_of_many_racing_consumers_wins_the_claim(acme):
    await plan(acme, 20)
    batch = (await stored(acme))[0].batch
    won = await asyncio.gather(*(claim(acme, batch) for _ in range(8)))
    assert sorted(map(len, won)) == [0] * 7 + [20]


async def test_a_lease_expires_and_its_old_holder_can_record_nothing(acme):
    await plan(acme)
    batch, old = (await stored(acme))[0].batch, uuid4()
    [delivery] = await claim(acme, batch, old)
    until = (await stored(acme))[0].leased_until

    assert await claim(acme, batch, now=until - timedelta(milliseconds=1)) == []
    assert await claim(acme, batch, now=until) == [delivery]
    async with acme.tx() as tx:
        assert await claims.record(tx, old, [Outcome(delivery, Status.FAILED)]) == []
    assert (await stored(acme))[0].status == "SENDING"


async def test_a_slow_send_keeps_its_lease(acme, provider, monkeypatch):
    async def renewed(first):
        return (await stored(acme))[0].leased_until > first

    async def slow(message):
        first = (await stored(acme))[0].leased_until
        await eventually(lambda: renewed(first))
        return Sent()

    monkeypatch.setattr(attempts, "_RENEW_SECONDS", 0.01)
    provider.answers = [slow]
    await plan(acme)
    await one_round(acme)
    assert (await stored(acme))[0].status == "SENT"


@pytest.mark.parametrize(
    "change",
    [{"status": "PENDING", "finished_at": None}, {"status": "FAILED"}, {"finished_at": None}],
)
async def test_the_database_refuses_to_reopen_a_final_status(acme, change):
    await plan(acme, status=Status.SENT)
    with pytest.raises(sa.exc.IntegrityError):
        async with acme.tx() as tx:
            await tx.execute(deliveries.update().values(change))


@pytest.mark.parametrize(("answer", "status"), [(Sent(), "SENT"), (Retry("busy"), "CANCELLED")])
async def test_a_cancel_during_an_attempt_stops_only_its_retry(acme, provider, answer, status):
    async def cancelled_meanwhile(message):
        async with acme.tx() as tx:
            await queue.cancel(tx, ids, "task_closed")
        return answer

    provider.answers = [cancelled_meanwhile]
    ids = await plan(acme)
    assert await one_round(acme) == [None]
    assert (await stored(acme))[0].status == status


async def test_what_queues_behind_a_slow_provider_is_checked_again(acme, provider, monkeypatch):
    async def given_back():
        return await stored(acme, status="PENDING")

    async def stalls(message):
        await released.wait()
        return Sent()

    monkeypatch.setattr(attempts, "FRESH_SECONDS", 0.2)
    monkeypatch.setattr(lanes, "SENDS_PER_LANE", 1)
    released, provider.answers = asyncio.Event(), [stalls]
    ids = await plan(acme, 3)
    sending = asyncio.create_task(to_the_end(acme))
    await eventually(lambda: stored(acme, status="SENDING"))
    await eventually(given_back)
    async with acme.tx() as tx:
        await queue.cancel(tx, ids[1:2], "cancelled")
    released.set()
    await sending
    assert [(row.status, row.attempts) for row in await stored(acme)] == [
        ("SENT", 1),
        ("CANCELLED", 0),
        ("SENT", 1),
    ]


async def test_history_keeps_the_latest_fifty_events(acme):
    await plan(acme)
    batch, lease = (await stored(acme))[0].batch, uuid4()
    async with acme.tx() as tx:
        for n in range(52):
            [delivery] = await claims.claim(tx, batch, lease)
            await claims.record(tx, lease, [Outcome(delivery, Status.PENDING, str(n), True)])
    assert [int(event["reason"]) for event in (await stored(acme))[0].events] == [*range(2, 52)]


async def test_a_delivery_that_cannot_be_read_holds_up_no_other(acme, provider, caplog):
    first, _ = await plan(acme, 2)
    async with acme.tx() as tx:
        await tx.execute(
            deliveries.update().filter_by(notice_id=first).values(content={"x": "PIN"})
        )
    await to_the_end(acme)
    found = [(row.status, row.reason) for row in await stored(acme)]
    assert found == [("FAILED", "internal_error"), ("SENT", None)]
    assert "ValidationError" in caplog.text
    assert "PIN" not in caplog.text


def test_a_crowded_tenant_still_admits_its_idle_lanes_and_other_tenants(monkeypatch):
    monkeypatch.setattr(lanes, "BATCHES_PER_LANE", 2)
    monkeypatch.setattr(lanes, "BATCHES_PER_TENANT", 3)
    worker, held = lanes.Lanes(None), []

    def admits(tenant, lane):
        held.append(worker.join(tenant, lane))
        try:
            return bool(held[-1].__enter__())
        except lanes.Crowded:
            return False

    assert [admits("a", "EMAIL") for _ in range(3)] == [True, True, False]
    assert [admits("a", "SMS") for _ in range(2)] == [True, False]
    assert [admits("a", "PUSH"), admits("b", "EMAIL"), admits("b", "EMAIL")] == [True] * 3


async def test_admins_see_status_and_reasons_but_no_content(acme, provider):
    provider.answers = [Retry("smtp_451")]
    await plan(acme, 3, content={"body": "Salary 99"})
    await plan(acme, channel="IN_APP", status=Status.SENT)
    await one_round(acme)
    admin = await acme.person("ada")
    first = await admin.get("/deliveries", params={"channel": "EMAIL", "limit": 2})
    rest = await admin.get("/deliveries", params={"cursor": first.json()["next_cursor"]})

    items = first.json()["items"] + rest.json()["items"]
    assert [(item["status"], item["reason"]) for item in items] == [("PENDING", "smtp_451")] * 3
    assert (await admin.get(f"/deliveries/{items[0]['id']}")).json().items() >= items[0].items()
    assert not any(text in first.text for text in ("Salary", "Payslip", acme.email("eve")))
    assert (await (await acme.person("eve")).get("/deliveries")).status_code == 403
