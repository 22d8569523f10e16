import asyncio
from datetime import datetime, timedelta

import pytest

from ntf.deliveries.tables import deliveries
from ntf.webhooks import history, retention
from ntf.webhooks.tables import webhook_endpoints
from tests.support.deliveries import emitted, one_round, stored, to_the_end
from tests.support.org import Org
from tests.support.webhooks import publish, subscribe

EVER = {"since": "2020-01-01T00:00:00Z"}


async def delivered(org, receiver, count, status):
    receiver.status = status
    ids = await publish(org, count)
    await org.drain("event")
    await to_the_end(org)
    receiver.status = 204
    receiver.requests.clear()
    return {str(id) for id in ids}


def arrived(receiver):
    return sorted(request.headers["webhook-id"] for request in receiver.requests)


async def test_a_test_is_one_attempt_that_counts_for_nothing(idle_org, owner, endpoint, receiver):
    receiver.status = 410
    sent = (await owner.post(endpoint["path"] + "/test")).json()
    await to_the_end(idle_org)

    result = (await owner.get(f"{endpoint['path']}/deliveries/{sent['id']}")).json()
    assert (result["status"], result["reason"], result["attempts"]) == ("FAILED", "http_410", 1)
    assert result["payload"] == receiver.requests[0].json
    assert (await owner.get(endpoint["path"])).json()["enabled"]
    assert (await owner.get("/webhooks/dead-letters")).json()["items"] == []
    assert await emitted(idle_org, "ntf.webhook.failed") == []


async def test_replay_sends_this_tenants_failures_since_the_date_once_each(
    idle_org, owner, endpoint, receiver, monkeypatch
):
    monkeypatch.setattr(history, "_CHUNK", 2)
    other = await Org.create(idle_org.runtime, idle_org.app)
    await subscribe(other, receiver.url)
    await delivered(idle_org, receiver, 1, 500)
    async with idle_org.tx() as tx:
        since = {"since": tx.now.isoformat()}
    await delivered(other, receiver, 1, 500)
    await delivered(idle_org, receiver, 1, 204)
    failed = await delivered(idle_org, receiver, 5, 500)

    twice = [owner.post(endpoint["path"] + "/replay", json=since) for _ in range(2)]
    assert sum(answer.json()["replayed"] for answer in await asyncio.gather(*twice)) == 5
    await to_the_end(idle_org)
    await to_the_end(other)
    assert arrived(receiver) == sorted(failed)
    assert len((await owner.get("/webhooks/dead-letters")).json()["items"]) == 1


async def test_successes_are_replayed_only_when_asked_for(idle_org, owner, endpoint, receiver):
    ids = await delivered(idle_org, receiver, 2, 204)
    await owner.post(endpoint["path"] + "/replay", json=EVER | {"only_failed": False})
    await to_the_end(idle_org)
    assert arrived(receiver) == sorted(ids)


async def test_one_delivery_is_replayed_under_its_own_id(idle_org, owner, endpoint, receiver):
    await delivered(idle_org, receiver, 2, 500)
    first, _ = await stored(idle_org, channel="WEBHOOK")
    await owner.post(endpoint["path"] + "/replay", json={"delivery_id": str(first.id)})
    await to_the_end(idle_org)
    assert arrived(receiver) == [str(first.message_id)]
    statuses = [row.status for row in await stored(idle_org, message_id=first.message_id)]
    assert statuses == ["FAILED", "SENT"]


async def test_a_replay_that_cannot_work_says_why(idle_org, owner, endpoint):
    async def code(body):
        return (await owner.post(endpoint["path"] + "/replay", json=body)).json()["code"]

    waiting = (await owner.post(endpoint["path"] + "/test")).json()
    assert await code({}) == "invalid"
    assert await code({"delivery_id": endpoint["id"]}) == "not_found"
    assert await code({"delivery_id": waiting["id"]}) == "delivery_unfinished"
    await owner.patch(endpoint["path"], json={"enabled": False})
    assert await code(EVER) == "endpoint_disabled"


async def test_pruning_takes_only_what_finished_before_the_retention(idle_org, endpoint, receiver):
    await publish(idle_org, 2)
    await idle_org.drain("event")
    await one_round(idle_org)
    await publish(idle_org)
    await idle_org.drain("event")
    old, recent, waiting = await stored(idle_org)
    async with idle_org.tx() as tx:
        await tx.execute(deliveries.update().values(created_at=tx.now - timedelta(200)))
        for row, days in ((old, 180.1), (recent, 179.9)):
            aged = deliveries.update().values(finished_at=tx.now - timedelta(days))
            await tx.execute(aged.where(deliveries.c.id == row.id))

    assert await retention.prune(idle_org.runtime, idle_org.tenant) == 1
    assert [row.id for row in await stored(idle_org)] == [recent.id, waiting.id]


async def backlog(owner, endpoint):
    [listed] = (await owner.get("/webhooks")).json()["items"]
    assert listed == (await owner.get(endpoint["path"])).json()
    return listed["pending"], listed["dead_letters"]


async def audited(owner, action):
    entries = (await owner.get("/audit")).json()["items"]
    return [entry["details"] for entry in entries if entry["action"] == action]


@pytest.mark.parametrize("cause", ["gone", "kept_failing", "manual"])
async def test_an_endpoint_that_was_off_can_receive_every_event_it_missed(
    idle_org, owner, endpoint, receiver, cause
):
    receiver.status = 503
    ids = await publish(idle_org)
    await idle_org.drain("event")
    await one_round(idle_org)
    assert await backlog(owner, endpoint) == (1, 0)

    if cause == "manual":
        await owner.patch(endpoint["path"], json={"enabled": False})
    else:
        async with idle_org.tx() as tx:
            await tx.execute(webhook_endpoints.update().values(failing_since=tx.now - timedelta(6)))
        receiver.status = 410 if cause == "gone" else 503
    await to_the_end(idle_org)
    alerts = await emitted(idle_org, "ntf.webhook.failed")
    receiver.status = 204
    receiver.requests.clear()
    ids += await publish(idle_org, 2)
    await publish(idle_org, type="claim.paid")
    await idle_org.drain("event")
    await to_the_end(idle_org)

    assert (await owner.get(endpoint["path"])).json()["disabled_reason"] == cause
    assert (await backlog(owner, endpoint), receiver.requests) == ((0, 3), [])
    assert await emitted(idle_org, "ntf.webhook.failed") == alerts

    await owner.patch(endpoint["path"], json={"enabled": True})
    await owner.post(endpoint["path"] + "/replay", json=EVER)
    await to_the_end(idle_org)
    assert arrived(receiver) == sorted(map(str, ids))
    assert await backlog(owner, endpoint) == (0, 0)


async def test_dead_letters_that_outlive_the_retention_are_counted_in_the_audit_log(
    idle_org, owner, endpoint, receiver
):
    await delivered(idle_org, receiver, 1, 204)
    await delivered(idle_org, receiver, 2, 410)
    async with idle_org.tx() as tx:
        await tx.execute(deliveries.update().values(finished_at=tx.now - timedelta(181)))
    kept_until = (await owner.get(endpoint["path"])).json()["dead_letters_kept_until"]
    assert datetime.fromisoformat(kept_until) == tx.now - timedelta(1)

    assert await retention.prune(idle_org.runtime, idle_org.tenant) == 3
    assert await audited(owner, "webhook.pruned") == [{"count": 2}]


async def test_deleting_an_endpoint_records_what_it_never_received(
    idle_org, owner, endpoint, receiver
):
    await delivered(idle_org, receiver, 2, 500)
    await publish(idle_org)
    await idle_org.drain("event")
    await owner.delete(endpoint["path"])
    [details] = await audited(owner, "webhook.deleted")
    assert details["undelivered"] == 3


async def test_a_dead_letter_can_be_replayed_after_someone_in_it_is_erased(
    idle_org, owner, endpoint, receiver
):
    await owner.patch(endpoint["path"], json={"enabled": False})
    await publish(idle_org, actor="eve")
    await idle_org.drain("event")
    await owner.put("/people/eve", json={"status": "INACTIVE"})
    pseudonym = (await owner.post("/people/eve/erase")).json()["pseudonym"]

    await owner.patch(endpoint["path"], json={"enabled": True})
    await owner.post(endpoint["path"] + "/replay", json=EVER)
    await to_the_end(idle_org)
    [request] = receiver.requests
    assert request.json["type"] == "leave.approved"
    assert "eve" not in request.json["data"].values()
    assert request.json["data"].get("actor") in (None, pseudonym)
