from datetime import timedelta

import httpx
from prometheus_client.parser import text_string_to_metric_families

from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery, Status
from ntf.deliveries.tables import deliveries
from ntf.ids import first_id_at
from ntf.observability.backlog import measure_backlog
from ntf.observability.metrics import Metrics
from ntf.outbox.entries import enqueue
from ntf.outbox.tables import outbox
from tests.support.desk import Desk, named


async def backlog_of(org, now=None):
    return await measure_backlog(org.runtime.db, org.tenant, now)


async def test_blocked_and_stuck_requests_are_counted_and_name_no_tenant(org):
    desk = await Desk.open(org)
    await desk.chain(named("eve", use_fallback=False), key="nobody")
    await desk.chain(named("max", escalate_after_hours=0.0003, max_levels=0), key="late")
    await desk.start(request_type="nobody")
    await desk.until(await desk.start(request_type="late"), lambda found: found["stuck"])
    await desk.decide("max", await desk.start())

    backlog = await backlog_of(org)
    text = (await Metrics(org.runtime).render()).decode()

    assert backlog.open_instances == {"BLOCKED": 1, "RUNNING": 1}
    assert (backlog.stuck_instances, backlog.failed_handlers) == (1, 0)
    gauges = {f.name: f.samples for f in text_string_to_metric_families(text)}
    assert gauges["ntf_instances_blocked"][0].value >= 1
    assert gauges["ntf_instances_stuck"][0].value >= 1
    assert org.tenant not in text


async def test_outbox_lag_counts_from_when_an_entry_was_due(idle_org):
    async with idle_org.tx() as tx:
        await enqueue(tx, "any", {}, not_before=tx.now - timedelta(seconds=90))
        await enqueue(tx, "any", {}, not_before=tx.now + timedelta(days=1))
        [parked] = await enqueue(tx, "any", {}, not_before=tx.now - timedelta(days=1))
        await tx.execute(outbox.update().where(outbox.c.id == parked), {"status": "PARKED"})

    backlog = await backlog_of(idle_org, tx.now)

    assert (backlog.outbox_due, backlog.outbox_lag_seconds, backlog.outbox_parked) == (1, 90, 1)


async def test_deliveries_are_counted_by_channel_for_the_last_hour(idle_org):
    def email(**fields):
        return NewDelivery(channel="EMAIL", type="any", **fields)

    async with idle_org.tx() as tx:
        old = email(status=Status.FAILED, id=first_id_at(tx.now - timedelta(minutes=61)))
        retrying = email(not_before=tx.now + timedelta(minutes=5))
        await queue.schedule(tx, [old, retrying, email(), email(status=Status.FAILED)])
        await tx.execute(deliveries.update().where(deliveries.c.id == retrying.id), {"attempts": 1})

    backlog = await backlog_of(idle_org)

    assert backlog.recent_deliveries == {("EMAIL", "PENDING"): 2, ("EMAIL", "FAILED"): 1}
    assert backlog.due_deliveries == backlog.retrying_deliveries == {"EMAIL": 1}


async def test_requests_are_measured_by_route_so_callers_cannot_add_labels(app):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://ntf") as http:
        await http.get("/v1/ntf/webhooks/made-up")
        await http.request("MADE-UP", "/made-up")
        await http.get("/console/static/made-up.css")
        text = (await http.get("/metrics")).text

    assert 'method="GET",route="/v1/ntf/webhooks/{id}",status="401"' in text
    assert 'method="OTHER",route="unmatched"' in text
    assert "made-up" not in text.lower()
