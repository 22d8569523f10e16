from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.channels.provider import Channel, Dead, Misconfigured, Permanent, Retry, Sent
from ntf.channels.recipients import suppressions
from ntf.channels.tables import channel_alerts, devices
from ntf.deliveries import queue
from ntf.deliveries.tables import deliveries
from ntf.directory.tables import people
from ntf.ids import new_id
from ntf.notices.centre import preferences
from ntf.notices.sending.failures import FailureRates
from ntf.notices.tables import NEVER, notices
from ntf.notices.types import catalog
from ntf.outbox.entries import emit
from tests.support.deliveries import emitted, one_round, stored, to_the_end
from tests.support.org import Org
from tests.support.sending import Scripted, plan, type_of, use_providers

PAST = datetime(2020, 1, 1, tzinfo=UTC)


async def shown_in_app(org):
    async with org.tx() as tx:
        return await tx.scalar(sa.select(sa.func.bool_and(notices.c.in_app)))


async def retire(org, tx, ids):
    async with org.runtime.db.tenant("system") as system:
        await catalog.retire(system, Caller.operator("system"), type_of(org))


CHANGES = {
    ("CANCELLED", "cancelled"): lambda org, tx, ids: queue.cancel(tx, ids, "cancelled"),
    ("EXPIRED", "expired"): lambda _, tx, ids: tx.execute(notices.update().values(expires_at=PAST)),
    ("CANCELLED", "type_retired"): retire,
    ("CANCELLED", "type_preference"): lambda org, tx, ids: preferences.opt_out(
        tx, "eve", type_of(org), Channel.EMAIL
    ),
    ("CANCELLED", "person_not_active"): lambda org, tx, ids: tx.execute(
        people.update().values(status="INACTIVE")
    ),
    ("SKIPPED", "suppressed"): lambda org, tx, ids: suppressions.stop_using(
        tx, Channel.EMAIL, org.email("eve"), Dead("bounced")
    ),
    ("CANCELLED", "erased"): lambda _, tx, ids: tx.execute(
        deliveries.update().values(content=None)
    ),
}


@pytest.mark.parametrize("ending", CHANGES, ids=lambda ending: ending[1])
async def test_what_changed_while_a_send_waited_stops_it(acme, provider, ending):
    ids = await plan(acme)
    async with acme.tx() as tx:
        await CHANGES[ending](acme, tx, ids)
    await one_round(acme)
    assert [(row.status, row.reason) for row in await stored(acme)] == [ending]
    assert provider.messages == []


async def test_a_held_send_waits_for_its_time(acme, provider):
    await plan(acme, not_before=datetime.now(UTC) + timedelta(hours=9))
    [wait] = await one_round(acme)
    assert timedelta(hours=8.9) < wait <= timedelta(hours=9)
    assert provider.messages == []


async def test_retries_back_off_then_go_on_to_the_next_provider(acme, monkeypatch):
    first, second = (
        Scripted(Retry("busy"), Retry("busy", timedelta(hours=1)), Retry("x")),
        Scripted(),
    )
    use_providers(monkeypatch, acme, first, second)
    await plan(acme)
    waits = [(await one_round(acme, skip_waits=True))[0] for _ in range(3)]

    assert timedelta(seconds=4) <= waits[0] <= timedelta(seconds=6)
    assert waits[1:] == [timedelta(hours=1), None]
    [row] = await stored(acme)
    assert (row.status, row.provider, row.reason, row.attempts) == ("SENT", "p1", None, 3)
    assert [message.id for message in first.messages + second.messages] == [str(row.id)] * 4


async def test_a_provider_that_refused_for_good_is_not_asked_again(acme, monkeypatch):
    first, second = Scripted(Permanent("spam")), Scripted(Retry("busy"), Sent())
    use_providers(monkeypatch, acme, first, second)
    await plan(acme)
    await to_the_end(acme)
    assert (len(first.messages), len(second.messages)) == (1, 2)


@pytest.mark.parametrize(
    ("answer", "attempts"), [(Retry("no"), 8), (Permanent("no"), 1), (Dead("no"), 1)]
)
async def test_a_final_failure_shows_in_app_and_is_announced(acme, provider, answer, attempts):
    provider.answers = [answer]
    await plan(acme, content={"required": True})
    await to_the_end(acme)

    assert [(row.status, row.attempts) for row in await stored(acme)] == [("FAILED", attempts)]
    assert await shown_in_app(acme)
    [event] = await emitted(acme, "ntf.message.failed")
    assert (event["reason"], event["recipient"], event["required"]) == ("no", "eve", True)


async def test_a_dead_address_is_not_tried_again_by_anyone(acme, monkeypatch):
    first, second = Scripted(Dead("no_such_mailbox")), Scripted()
    use_providers(monkeypatch, acme, first, second)
    for _ in range(2):
        await plan(acme)
        await to_the_end(acme)
    assert [row.reason for row in await stored(acme)] == ["no_such_mailbox", "suppressed"]
    assert (len(first.messages), second.messages) == (1, [])


async def test_wrong_credentials_tell_admins_and_use_up_no_retry(acme, provider):
    provider.answers = [Misconfigured("smtp_535")] * 12 + [Retry("busy"), Sent()]
    await plan(acme)
    waits = [(await one_round(acme, skip_waits=True))[0] for _ in range(14)]
    assert max(waits[:-1]) == timedelta(minutes=5)
    assert (await stored(acme))[0].status == "SENT"
    assert len(await emitted(acme, "ntf.channel.misconfigured")) == 1


async def test_wrong_credentials_end_in_the_inbox_after_a_week(acme, provider):
    provider.answers = [Misconfigured("smtp_535")]
    await plan(acme, expires_at=NEVER)
    async with acme.tx() as tx:
        await tx.execute(deliveries.update().values(created_at=tx.now - timedelta(days=7)))
    assert await one_round(acme) == [None]
    assert await shown_in_app(acme)


@pytest.mark.parametrize(
    "reference", ["a\0", "\ud800", "x" * 5000], ids=["NUL", "surrogate", "long"]
)
async def test_a_reference_that_cannot_be_stored_does_not_repeat_the_send(
    acme, provider, reference
):
    provider.answers = [Sent(reference)]
    await plan(acme)
    await one_round(acme)
    assert [(row.status, row.reference) for row in await stored(acme)] == [("SENT", None)]


async def test_a_retry_that_would_come_too_late_is_a_failure_now(acme, provider):
    provider.answers = [Retry("busy", timedelta(hours=2))]
    await plan(acme, expires_at=datetime.now(UTC) + timedelta(hours=1))
    assert await one_round(acme) == [None]
    assert await shown_in_app(acme)


async def test_push_carries_badge_and_link_and_retries_only_the_device_that_missed(
    acme, monkeypatch
):
    async def by_device(message):
        first_try = [m.address for m in push.messages].count("slow") < 2
        return {"good": Sent(), "gone": Dead("x"), "slow": Retry("x") if first_try else Sent()}[
            message.address
        ]

    push = Scripted(by_device)
    use_providers(monkeypatch, acme, push, channel=Channel.PUSH)
    async with acme.tx() as tx:
        owned = {"person_id": "eve", "registered_at": tx.now}
        tokens = [owned | {"id": new_id(), "token": token} for token in ("good", "gone", "slow")]
        await tx.execute(devices.insert(), tokens)
    await plan(acme, 2, channel="IN_APP", in_app=True, status=queue.Status.SENT)
    await plan(acme, channel="PUSH", in_app=True, content={"link": "https://hr.test/payslips/5"})
    await to_the_end(acme)

    assert sorted(m.address for m in push.messages) == ["gone", "good", "slow", "slow"]
    assert {(m.badge, m.link) for m in push.messages} == {(0, "https://hr.test/payslips/5")}
    assert (await stored(acme, channel="PUSH"))[0].status == "SENT"


async def report(org, delivery_id, status):
    data = {"delivery_id": delivery_id, "channel": "EMAIL", "provider": "p0", "reason": None}
    async with org.tx() as tx:
        await emit(tx, "ntf.message.reported", data | {"status": status})
    await org.drain("event")


@pytest.mark.parametrize(
    "order", list(permutations(["DELIVERED", "BOUNCED", "send"])), ids="-".join
)
async def test_late_reports_become_events_in_any_order(acme, provider, order):
    await plan(acme)
    [row] = await stored(acme)
    for step in order:
        await (one_round(acme) if step == "send" else report(acme, str(row.id), step))

    [row] = await stored(acme)
    assert (row.status, row.progress) == ("SENT", "BOUNCED")
    assert sorted(event["kind"] for event in row.events) == ["BOUNCED", "DELIVERED", "SENT"]
    assert await shown_in_app(acme)
    assert len(await emitted(acme, "ntf.message.failed")) == 1


async def test_a_bounced_digest_marks_all_of_its_entries_and_nothing_else(acme, provider):
    await plan(acme, 3, digest=True)
    await plan(acme)
    await one_round(acme)
    for named in (provider.messages[0].id, None, "not-a-delivery"):
        await report(acme, named, "BOUNCED")
    assert [row.progress for row in await stored(acme)] == ["BOUNCED"] * 3 + [None]


async def test_a_high_failure_rate_is_reported_once_and_never_by_its_own_alert(acme):
    system = Org(acme.runtime, acme.app, "system")
    async with system.tx() as tx:
        await tx.execute(channel_alerts.delete())
    before = len(await emitted(system, "ntf.channel.failing"))

    async def alerts_after(tenant, sent, failed):
        worker = FailureRates(acme.runtime)
        for failure in [None] * sent + ["down"] * failed:
            await worker.note(tenant, "SMS", failure)
        return len(await emitted(system, "ntf.channel.failing")) - before

    assert await alerts_after("system", 0, 100) == 0
    assert await alerts_after(acme.tenant, 0, 19) == 0
    assert await alerts_after(acme.tenant, 11, 10) == 0
    assert await alerts_after(acme.tenant, 10, 10) == 1
    assert await alerts_after(acme.tenant, 0, 100) == 1
