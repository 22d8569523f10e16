"""With a running worker and real timers."""

import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from temporalio import activity
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from ntf.channels.provider import Retry, Sent
from ntf.deliveries import starting
from ntf.deliveries.tables import deliveries
from ntf.errors import Unavailable
from ntf.notices.sending.sender import NoticeSender
from ntf.outbox.tables import outbox
from tests.support.deliveries import stored
from tests.support.org import Org
from tests.support.receiver import Receiver
from tests.support.sending import Scripted, declare, plan, use_providers
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe
from workflows.delivery import Delivery


@pytest.fixture
async def acme(org, monkeypatch):
    quick = org.runtime.config.model_copy(update={"notice_retry_seconds": (0.1, 0.1)})
    monkeypatch.setattr(org.runtime, "config", quick)
    await declare(org)
    return org


async def all_sent(org, count, **which):
    async def done():
        return len(await stored(org, status="SENT", **which)) == count

    await eventually(done)


async def workflow_of(org):
    """The workflow of the tenant's first delivery, once it has started."""

    async def relayed():
        async with org.tx() as tx:
            return await tx.all(sa.select(outbox).filter_by(kind="delivery", status="DONE"))

    await eventually(relayed)
    id = starting.workflow_id(org.tenant, (await stored(org))[0].batch)
    return org.runtime.temporal.get_workflow_handle(id)


async def test_a_retry_waits_on_a_durable_timer_and_the_rest_go_at_once(acme, provider):
    provider.answers = [Retry("busy", timedelta(seconds=2)), Sent()]
    await plan(acme, 5)
    handle = await workflow_of(acme)
    await handle.result()

    assert [row.attempts for row in await stored(acme, status="SENT")] == [2, 1, 1, 1, 1]
    retry, sent = (datetime.fromisoformat(e["at"]) for e in (await stored(acme))[0].events)
    assert sent - retry >= timedelta(seconds=2)
    events = (await handle.fetch_history()).events
    assert any(event.HasField("timer_fired_event_attributes") for event in events)


async def test_nothing_private_reaches_logs_errors_or_history(acme, provider, monkeypatch, caplog):
    private = [acme.email("eve"), "Salary 99", "token-s3cret"]
    prepare = NoticeSender.prepare

    async def fails_until_an_activity_has(self, tx, due):
        if activity.in_activity():
            monkeypatch.setattr(NoticeSender, "prepare", prepare)
        raise RuntimeError(private)

    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(NoticeSender, "prepare", fails_until_an_activity_has)
    provider.answers = [RuntimeError(private)]
    await plan(acme, content={"body": "Salary 99"})
    handle = await workflow_of(acme)
    await handle.result()

    history = b"".join(e.SerializeToString() for e in (await handle.fetch_history()).events)
    seen = (await (await acme.person("ada")).get("/deliveries")).text
    assert b"RuntimeError" in history
    assert "RuntimeError" in caplog.text
    assert "provider_error" in seen
    for text in private:
        assert text not in caplog.text + seen + history.decode(errors="replace")


async def test_a_hanging_endpoint_delays_no_other_endpoint_channel_or_tenant(acme, monkeypatch):
    use_providers(monkeypatch, acme, Scripted())
    other = await Org.create(acme.runtime, acme.app)
    async with Receiver.running() as hanging, Receiver.running() as healthy:
        hanging.open.clear()
        stuck = await subscribe(acme, hanging.url)
        await subscribe(acme, healthy.url, "leave.approved")
        await subscribe(other, healthy.url)
        await publish(acme, 300, type="leave.flood")
        await eventually(lambda: stored(acme, status="SENDING"))
        await publish(acme)
        await publish(other)
        await plan(acme)

        await all_sent(acme, 2)
        await all_sent(other, 1)
        assert not any(row.attempts for row in await stored(acme, endpoint_id=stuck["id"]))
        await (await acme.person("omar")).delete(f"/webhooks/{stuck['id']}")


async def test_an_entry_added_to_a_waiting_digest_joins_its_email(acme, provider):
    due = datetime.now(UTC) + timedelta(hours=1)
    await plan(acme, digest=True, not_before=due)
    handle = await workflow_of(acme)
    await plan(acme, digest=True, not_before=due)
    async with acme.tx() as tx:
        await tx.execute(deliveries.update().values(not_before=tx.now))
    await handle.signal(Delivery.wake)
    await all_sent(acme, 2)
    assert [message.title for message in provider.messages] == [
        "Your daily digest: 2 notifications"
    ]


async def test_repair_restarts_only_a_workflow_that_is_missing(acme, provider):
    await plan(acme, not_before=datetime.now(UTC) + timedelta(hours=1))
    handle = await workflow_of(acme)
    assert await starting.repair(acme.runtime, acme.tenant) == 0

    await handle.terminate()
    async with acme.tx() as tx:
        await tx.execute(deliveries.update().values(not_before=tx.now))
    assert await starting.repair(acme.runtime, acme.tenant) == 1
    await all_sent(acme, 1)
    assert await starting.repair(acme.runtime, acme.tenant) == 0


async def test_an_outbox_entry_stays_until_its_workflow_has_started(idle_org, monkeypatch):
    async def down(*_, **__):
        raise TimeoutError

    await plan(idle_org, not_before=datetime.now(UTC) + timedelta(hours=1))
    monkeypatch.setattr(idle_org.runtime.temporal, "start_workflow", down)
    with pytest.raises(Unavailable):
        await idle_org.drain("delivery")
    async with idle_org.tx() as tx:
        assert await tx.scalars(sa.select(outbox.c.status)) == ["PENDING"]


async def test_a_recorded_history_still_replays():
    recorded = Path(__file__).with_name("delivery_history.json").read_text()
    result = await Replayer(workflows=[Delivery]).replay_workflow(
        WorkflowHistory.from_json("recorded", recorded), raise_on_replay_failure=False
    )
    assert result.replay_failure is None
