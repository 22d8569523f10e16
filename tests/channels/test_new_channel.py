"""A channel that NTF has never heard of, from one class and its entry point."""

from importlib.metadata import EntryPoint

import pytest

from ntf.channels import registry
from ntf.channels.provider import Channel, Dead, Provider, ProviderSettings, Sent, Traits
from ntf.channels.sending import send_now
from tests.channels.fakes import NUMBER, message
from tests.console.support import Surfer, session_of, text_of
from tests.support.deliveries import one_round, stored
from tests.support.desk import ok
from tests.support.notices import Desk, channels

FLOWN = []


class Loft(Provider[ProviderSettings]):
    channel = Channel("PIGEON")
    traits = Traits("Carrier pigeon", address="phone")
    label = "The loft"
    settings_model = ProviderSettings

    async def send(self, message):
        FLOWN.append((message.address, message.title))
        return Sent("ring-1")


class Watch(Loft):
    channel = Channel("WATCH")
    traits = Traits("Watch", address="device")

    async def send(self, message):
        return Dead("device_not_registered")


@pytest.fixture
async def desk(acme, install):
    FLOWN.clear()
    install(loft=Loft)
    desk = Desk(acme.org, await acme.org.service("payroll"))
    await desk.declare(channels={"supported": ["PIGEON"]})
    await desk.prefer(quiet_hours="OFF")
    await acme.set_up("pigeon", {"provider": "loft"}, enabled=True)
    return desk


async def read(acme, page):
    console = Surfer(acme.org.app)
    console.cookies.set("ntf_session", await session_of(acme.org, "ada"), "127.0.0.1")
    return text_of(await console.get(f"/console/{page}"))


async def test_it_is_set_up_tested_used_and_reported_like_any_other(acme, desk):
    [test] = ok(await acme.ada.post("/channels/PIGEON/test", json={"to": NUMBER}))["items"]
    request = await desk.send()
    await one_round(acme.org)

    assert test["outcome"] == "SENT"
    assert FLOWN == [(NUMBER, "A test from NTF"), (NUMBER, "Payslip for May")]
    assert channels(await desk.history(request["id"]))["PIGEON"] == ("SENT", "default")
    [sent] = ok(await acme.ada.get("/deliveries", params={"channel": "PIGEON"}))["items"]
    assert sent["reference"] == "ring-1"
    for page in ("admin/history", "admin/reports/delivery-health"):
        assert "Carrier pigeon" in await read(acme, page)


async def test_preferences_and_quiet_hours_apply(acme, desk):
    await desk.prefer(channels={"PIGEON": False})
    assert channels(await desk.send())["PIGEON"] == ("SKIPPED", "channel_preference")
    async with acme.org.tx() as tx:
        hour = tx.now.hour
    await desk.prefer(quiet_hours={"start": f"{hour:02}:00", "end": f"{(hour + 2) % 24:02}:00"})
    assert channels(await desk.send())["PIGEON"] == ("PENDING", "quiet_hours")


async def test_a_process_without_the_package_loses_nothing(acme, desk, install):
    await desk.prefer(quiet_hours="OFF", channels={"PIGEON": True})
    await desk.send()
    install()
    await one_round(acme.org)
    await acme.set_up("SMS", enabled=True)
    await desk.prefer(quiet_hours="OFF", channels={"PIGEON": True, "SMS": False})

    [held] = await stored(acme.org, channel="PIGEON")
    assert (held.status, held.reason, held.attempts) == ("PENDING", "channel_not_installed", 0)
    assert "PIGEON" in await read(acme, "admin/history")
    install(loft=Loft)
    await one_round(acme.org, skip_waits=True)
    assert FLOWN == [(NUMBER, "Payslip for May")]


async def test_a_name_that_no_provider_brings_is_refused(acme):
    for answer in (
        await acme.ada.put("/channels/EMALE", json={}),
        await acme.ada.put("/channels", json={"EMALE": {}}),
        await acme.ada.patch("/settings", json={"channels.enabled": ["EMALE"]}),
        await acme.ada.put("/preferences", json={"categories": {"TASK": {"EMALE": True}}}),
        await acme.ada.get("/deliveries", params={"channel": "EMALE"}),
    ):
        assert answer.status_code == 422
        assert "there is no channel 'EMALE'; did you mean 'EMAIL'?" in answer.text


def test_a_package_that_cannot_be_imported_stops_no_other_channel(install, monkeypatch):
    install()
    broken = [EntryPoint("gone", "no_such_package:Gone", registry.GROUP)]
    monkeypatch.setattr(registry, "entry_points", lambda group: broken)
    assert Channel.EMAIL in registry.channels()


async def test_a_channel_that_sends_to_devices_stops_using_a_dead_one(acme, install):
    install(watch=Watch)
    await acme.set_up("WATCH", {"provider": "watch"}, enabled=True)
    ok(await acme.eve.post("/devices", json={"token": "wrist"}))
    await send_now(acme.runtime, Watch.channel, message(tenant=acme.tenant, address="wrist"))
    assert await acme.reach(Watch.channel) == "no_device"
