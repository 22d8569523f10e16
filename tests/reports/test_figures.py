"""Rows with round times, and figures worked out from them by hand."""

import csv
import html
import io
import re
from datetime import UTC, datetime, timedelta

import pytest

from ntf.approvals.tables import instances, request_types, tasks, timeline
from ntf.deliveries.tables import deliveries
from ntf.directory.tables import people
from ntf.ids import new_id
from ntf.reports import exports
from ntf.reports.ageing import ageing
from ntf.reports.periods import RequestPeriod
from tests.console.support import Surfer, session_of
from tests.support.desk import ok
from tests.support.org import Org
from tests.support.webhooks import subscribe

MARCH = datetime(2026, 3, 2, tzinfo=UTC)
LOST = {"kind": "FAILED", "reason": "soft_bounce"}
HOUR = timedelta(hours=1)
HEADLINES = {
    "turnaround": ["count"],
    "ageing": ["open", "escalated", "stuck", "blocked"],
    "auto-approvals": ["ON_BEHALF", "CARRY_OVER", "TIMEOUT", "NO_STEP"],
    "delivery-health": ["sent", "pending", "failed", "bounced"],
    "webhooks": ["total", "retries", "dead_letters"],
}
REPORTS = list(HEADLINES)


@pytest.fixture
async def org(idle_org):
    async with idle_org.tx() as tx:
        types = [{"key": key, "label": key.title(), "handlers": []} for key in ("leave", "claim")]
        await tx.execute(request_types.insert(), types)
    return idle_org


@pytest.fixture
async def report(org):
    owner = await org.person("omar")

    async def get(name, **params):
        response = await owner.get(f"/reports/{name}", params=params)
        if params.get("format") == "csv":
            return list(csv.DictReader(io.StringIO(response.text)))
        return ok(response)

    return get


async def insert(org, table, **row):
    async with org.tx() as tx:
        await tx.execute(table.insert(), row)


async def request(org, hours=None, status="APPROVED", type="leave", by="eve", at=MARCH, **more):
    id = new_id()
    row = {"state": {}, "version": 1, "barred": [], "concerns": [], "subject": str(id)}
    row |= dict.fromkeys(("stuck", "handler_failed", "needs_workflow"), False)
    row |= {"request_type": type, "requester": by, "initiator": by, "status": status}
    row |= {"created_at": at, "closed_at": None if hours is None else at + hours * HOUR}
    await insert(org, instances, id=id, **row | more)
    return id


async def task(org, instance, assignee, hours=None, at=MARCH, **more):
    row = {"step": 1, "step_name": "Manager", "revision": 1, "escalation_level": 0}
    row |= {"instance_id": instance, "assignee": assignee, "status": "OPEN", "created_at": at}
    if hours is not None:
        row |= {"closed_at": at + hours * HOUR, "closed_by": assignee, "decision": "approve"}
    await insert(org, tasks, id=new_id(), **row | more)


async def entry(org, instance, seq, kind, auto=False, **more):
    row = {"at": MARCH, "revision": 1, "via": [], "kind": kind, "auto": auto}
    await insert(org, timeline, instance_id=instance, seq=seq, **row | more)


async def delivery(org, channel, status, times=1, **more):
    row = {"channel": channel, "type": "t", "status": status, "not_before": MARCH}
    row |= {"created_at": MARCH, "finished_at": None if status == "PENDING" else MARCH}
    for _ in range(times):
        await insert(org, deliveries, id=new_id(), **row | more)


def waits(rows):
    return [(row["key"], row["count"], row["median_hours"], row["p90_hours"]) for row in rows]


async def test_turnaround_interpolates_the_median_and_p90_by_type_and_team(org, report):
    for hours in (1, 2, 3, 4):
        await request(org, hours)
    await request(org, 10, "REJECTED", by="fay")
    await request(org, 30, type="claim", by="fay")

    found = await report("turnaround")

    # Leave is 1 2 3 4 10: its p90 is at rank 3.6 of 0..4, so 4 + 0.6 * 6.
    assert waits(found["by_type"]) == [("claim", 1, 30, 30), ("leave", 5, 3, 7.6)]
    assert waits(found["by_team"]) == [("office", 2, 20, 28), ("eng", 4, 2.5, 3.7)]
    assert waits([found["overall"]]) == [(None, 6, 3.5, 20)]
    assert waits(found["by_day"]) == [("2026-03-02", 5, 3, 7.6), ("2026-03-03", 1, 30, 30)]
    assert (await report("turnaround", request_type="claim"))["overall"]["count"] == 1


async def test_turnaround_counts_only_requests_that_waited_for_a_decision(org, report):
    await request(org, None, "RUNNING")
    await request(org, 0)
    await request(org, 50, "CANCELLED")
    await request(org, 6)

    assert waits([(await report("turnaround"))["overall"]]) == [(None, 1, 6, 6)]


async def test_a_decision_counts_for_whoever_made_it_from_when_their_task_opened(org, report):
    instance = await request(org, 40)
    await task(org, instance, "max", 2)
    await task(org, instance, "max", 12)
    await task(org, instance, "max", 5, closed_by="pia")
    await task(org, instance, "hana", 1, at=MARCH + 39 * HOUR)
    await task(org, instance, "hugo", 1, closed_by="hana", decision=None)

    found = (await report("turnaround"))["by_approver"]

    assert waits(found) == [("max", 2, 7, 11), ("pia", 1, 5, 5), ("hana", 1, 1, 1)]


async def test_a_period_is_whole_days_in_the_tenants_zone(org, report):
    ok(await (await org.person("omar")).patch("/settings", json={"timezone": "Asia/Kolkata"}))
    # 3 March in Kolkata runs from 18:30 UTC on the 2nd, which is hour 18.5, to hour 42.5.
    for hours in (18.49, 18.5, 42.49, 42.5):
        await request(org, hours)

    found = await report("turnaround", starts_on="2026-03-03", ends_on="2026-03-03")

    assert waits(found["by_day"]) == [("2026-03-03", 2, 30.495, 40.091)]


async def test_ageing_puts_each_open_task_in_one_bucket(org):
    instance = await request(org, None, "RUNNING", stuck=True)
    for hours in (23.9, 24, 71.9, 72, 168, 335.9):
        await task(org, instance, "max", at=MARCH - hours * HOUR)
    await task(org, instance, "pia", at=MARCH - 336 * HOUR, status="ESCALATED")
    await task(org, instance, "dana", escalation_level=1)
    await task(org, instance, "max", 1, at=MARCH - 900 * HOUR)
    await request(org, None, "BLOCKED")
    await request(org, None, "BLOCKED")

    async with org.tx(now=MARCH) as tx:
        found = await ageing(tx, org.caller("omar"), RequestPeriod())

    assert list(vars(found.overall).values())[2:] == [8, 2, 336, 2, 2, 1, 2, 1]
    assert [(row.label, row.open) for row in found.by_approver] == [
        ("Pia", 1),
        ("Max", 6),
        ("Dana", 1),
    ]
    assert (found.blocked, found.stuck, found.handler_failed) == (2, 1, 0)


async def test_automatic_decisions_of_one_instant_are_paged_and_exported_once_each(
    org, report, monkeypatch
):
    instance = await request(org, 0)
    for seq in range(1, 6):
        await entry(org, instance, seq, "APPROVED", auto=True, step=seq)
    await entry(org, instance, 6, "APPROVED", actor="max")
    monkeypatch.setattr(exports, "_CHUNK", 2)

    first = await report("auto-approvals", limit=3)
    second = await report("auto-approvals", limit=3, cursor=first["next_cursor"])

    assert [item["step"] for item in first["items"] + second["items"]] == [5, 4, 3, 2, 1]
    assert second["next_cursor"] is None
    assert first["by_day"] == {"2026-03-02": {"TIMEOUT": 5}}
    exported = await report("auto-approvals", format="csv")
    assert [row["step"] for row in exported] == list("54321")
    written = {name: str(value or "") for name, value in first["items"][0].items()}
    assert exported[0] == written | {"at": "2026-03-02T00:00:00+00:00"}


async def test_delivery_rates_count_only_what_was_tried(org, report):
    await delivery(org, "EMAIL", "SENT", 6)
    await delivery(org, "EMAIL", "SENT", 2, progress="BOUNCED")
    await delivery(org, "EMAIL", "SENT", progress="FAILED", events=[LOST])
    await delivery(org, "EMAIL", "FAILED", reason="smtp_550")
    await delivery(org, "EMAIL", "PENDING", 3)
    await delivery(org, "SMS", "SKIPPED")
    await delivery(org, "WEBHOOK", "FAILED", endpoint_id=new_id())

    found = await report("delivery-health")

    email, sms = found["by_channel"]
    assert (email["total"], email["sent"], email["failed"], email["pending"]) == (13, 8, 2, 3)
    assert (email["bounced"], email["refused"]) == (3, 1)
    assert (email["failure_rate"], email["bounce_rate"]) == (0.2, 0.333333)
    assert (sms["skipped"], sms["failure_rate"], sms["bounce_rate"]) == (1, None, None)
    reasons = {row["reason"]: row["count"] for row in found["failure_reasons"]}
    assert reasons == {"smtp_550": 1, "soft_bounce": 1}


@pytest.mark.parametrize("name", REPORTS)
async def test_the_csv_has_the_figures_of_the_screen(org, report, name):
    await task(org, await request(org, 2), "max", 2)
    await task(org, await request(org, status="BLOCKED", stuck=True), "max")
    await entry(org, await request(org, 0), 1, "COMPLETED", auto=True)
    await delivery(org, "EMAIL", "FAILED", 3, reason="smtp_550")
    await delivery(org, "SMS", "SENT", 2)
    await delivery(org, "WEBHOOK", "SENT", attempts=5, endpoint_id=new_id())
    owner = Surfer(org.app)
    owner.cookies.set("ntf_session", await session_of(org, "omar"), "127.0.0.1")
    path = f"/console/admin/reports/{name}".removesuffix("/turnaround")

    screen = (await owner.get(path, params={"starts_on": "2026-03-01"})).text

    link = html.unescape(re.search(r'href="([^"]*format=csv[^"]*)"', screen)[1])
    rows = list(csv.DictReader(io.StringIO((await owner.get(link)).content.decode("utf-8-sig"))))
    shown = re.findall(r"<dd>(\d+)</dd>", screen)
    assert shown == [rows[0][column] for column in HEADLINES[name]]
    assert set(shown) != {"0"}
    totals = {"totals": True} if name == "auto-approvals" else {}
    assert rows[0].keys() == (await report(name, format="csv", **totals))[0].keys()
    reasons = [(r["key"], r["channel"], r["failed"]) for r in rows if r["group"] == "reason"]
    assert reasons == [("smtp_550", "EMAIL", "3")] * (name == "delivery-health")


async def test_webhook_figures_leave_out_tests_and_the_endpoints_path(org, report):
    to = {"endpoint_id": (await subscribe(org, "http://127.0.0.1:1/s3cret"))["id"]}
    await delivery(org, "WEBHOOK", "SENT", 2, attempts=1, **to)
    await delivery(org, "WEBHOOK", "SENT", attempts=3, **to)
    await delivery(org, "WEBHOOK", "FAILED", attempts=8, **to)
    await delivery(org, "WEBHOOK", "FAILED", attempts=8, replayed_at=MARCH, **to)
    await delivery(org, "WEBHOOK", "PENDING", **to)
    await delivery(org, "WEBHOOK", "FAILED", attempts=1, type="ntf.webhook.test", **to)
    await delivery(org, "WEBHOOK", "FAILED", attempts=1, endpoint_id=new_id())

    kept, deleted = (await report("webhooks"))["by_endpoint"]

    assert list(kept.values())[1:] == ["127.0.0.1", 6, 3, 2, 1, 16, 1, 0.6]
    assert (deleted["label"], deleted["failed"], deleted["dead_letters"]) == (None, 1, 0)


async def test_a_name_stays_text_in_the_csv(org, report):
    async with org.tx() as tx:
        await tx.execute(people.update().where(people.c.id == "max"), {"name": '=1+1,"x"'})
    await task(org, await request(org, 2), "max", 2)

    rows = await report("turnaround", format="csv")

    assert [row["group"] for row in rows] == ["overall", "type", "team", "day", "approver"]
    assert (rows[-1]["label"], rows[-1]["median_hours"]) == ('\'=1+1,"x"', "2.0")


async def test_a_tenant_with_no_history_sees_none_of_anothers(org):
    await request(org, 2)
    owner = await (await Org.create(org.runtime, org.app)).person("omar")

    assert ok(await owner.get("/reports/turnaround"))["overall"]["median_hours"] is None
    for name in REPORTS:
        assert (await owner.get(f"/reports/{name}")).status_code == 200
        assert len((await owner.get(f"/reports/{name}?format=csv")).text.splitlines()) in (1, 2)


async def test_only_admins_read_reports(org):
    hr_manager = await org.person("hana")
    for name in REPORTS:
        for format in ("json", "csv"):
            assert (await hr_manager.get(f"/reports/{name}?format={format}")).status_code == 403


async def test_a_bad_query_is_refused_by_name(org):
    owner = await org.person("omar")
    for query, named in {
        "starts_on=2026-03-02&ends_on=2026-03-01": "ends_on is before starts_on",
        "ends_on=9999-12-31": "ends_on",
        "starts_on=soon": "starts_on",
        "format=xml": "format",
        "cursor=1_2_3": "cursor",
    }.items():
        response = await owner.get(f"/reports/auto-approvals?{query}")
        assert response.status_code == 422 and named in response.json()["detail"], query
