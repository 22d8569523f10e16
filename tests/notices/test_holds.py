"""What is held for a digest or for quiet hours follows a new choice."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from ntf.notices.planning import holds
from ntf.notices.planning.timing import next_digest
from tests.support.deliveries import one_round
from tests.support.notices import Desk, channels
from tests.support.sending import Scripted, use_providers
from tests.support.waiting import eventually

TOKYO = ZoneInfo("Asia/Tokyo")


def hour_in(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).hour


def digest_in(hours, zone=UTC):
    return next_digest(datetime.now(UTC), zone, hour_in(hours))


def quiet(start, end):
    return {"start": f"{hour_in(start):02}:00", "end": f"{hour_in(end):02}:00"}


async def change(desk, method, path, body):
    answer = await (await desk.org.person("ada")).request(method, path, json=body)
    assert answer.status_code == 200, answer.text
    await desk.org.drain("timing")


@pytest.fixture
async def desk(desk):
    await desk.configure({"digest.email": "DAILY", "digest.hour": hour_in(5)})
    return desk


async def test_held_mail_joins_the_digest_at_the_persons_new_hour(desk):
    await desk.send(["eve", "max"])
    await desk.prefer(digest_hour=hour_in(3))
    await desk.send()
    moved, others, later = await desk.deliveries()
    assert (moved.not_before, moved.batch) == (digest_in(3), later.batch)
    assert others.not_before == digest_in(5)


async def test_held_mail_leaves_at_once_when_the_digest_is_turned_off(desk, monkeypatch):
    use_providers(monkeypatch, desk.org, provider := Scripted())
    request = await desk.send()
    await desk.send(data={"month": "June"})
    await desk.prefer(digest="OFF")
    await one_round(desk.org)
    assert sorted(m.title for m in provider.messages) == ["Payslip for June", "Payslip for May"]
    assert channels(await desk.history(request["id"]))["EMAIL"] == ("SENT", "default")


async def test_the_tenants_choice_moves_everyone_who_has_none_of_their_own(desk, monkeypatch):
    monkeypatch.setattr(holds, "BATCH", 2)
    await desk.prefer(digest="DAILY", digest_hour=hour_in(8))
    await desk.send(["eve", "max", "ada", "dana", "omar"])

    await change(desk, "PATCH", "/settings", {"digest.hour": hour_in(3)})
    due = [row.not_before for row in await desk.deliveries()]
    assert due == [digest_in(8), *[digest_in(3)] * 4]

    await change(desk, "PATCH", "/settings", {"digest.email": "OFF"})
    held = [row.person_id for row in await desk.deliveries() if row.not_before > datetime.now(UTC)]
    assert held == ["eve"]


@pytest.mark.parametrize(("method", "path"), [("PUT", "/people/eve"), ("PATCH", "/settings")])
async def test_held_mail_follows_a_new_time_zone(desk, method, path):
    await desk.send()
    await change(desk, method, path, {"timezone": "Asia/Tokyo"})
    assert [row.not_before for row in await desk.deliveries()] == [digest_in(5, TOKYO)]


async def test_mail_that_would_expire_before_the_new_hour_goes_now(desk):
    await desk.send(expires_at=(digest_in(5) + timedelta(hours=1)).isoformat())
    await desk.prefer(digest_hour=hour_in(9))
    [row] = await desk.deliveries()
    assert not row.digest and row.not_before <= datetime.now(UTC)


async def test_a_held_push_follows_new_quiet_hours(desk):
    await desk.declare(channels={"supported": ["IN_APP", "PUSH"]})
    await desk.give_a_device("eve")
    await desk.prefer(quiet_hours=quiet(-2, 6))
    await desk.send()

    await desk.prefer(quiet_hours=quiet(-2, 3))
    assert [row.not_before for row in await desk.deliveries("PUSH")] == [digest_in(3)]

    await change(desk, "PATCH", "/settings", {"quiet_hours": quiet(-2, 4)})
    await desk.prefer()
    assert [row.not_before for row in await desk.deliveries("PUSH")] == [digest_in(4)]

    await change(desk, "PATCH", "/settings", {"quiet_hours": None})
    [row] = await desk.deliveries("PUSH")
    assert row.not_before <= datetime.now(UTC)


async def test_a_running_worker_sends_what_the_tenant_releases(org):
    desk = Desk(org, await org.service("payroll"))
    ada = await org.person("ada")
    await desk.declare()
    await ada.patch("/settings", json={"digest.email": "DAILY", "digest.hour": hour_in(5)})
    await desk.submit()
    [held] = await eventually(desk.deliveries)
    assert held.digest

    async def sent():
        return [row for row in await desk.deliveries() if row.status == "SENT"]

    await ada.patch("/settings", json={"digest.email": "OFF"})
    await eventually(sent)
