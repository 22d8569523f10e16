"""Setting channels up through the API, and sending through the result."""

import asyncio
import logging

import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from ntf.access.tables import audit
from ntf.channels.accounts.lookup import Accounts, default_accounts
from ntf.channels.provider import (
    Channel,
    Misconfigured,
    Provider,
    ProviderSettings,
    Retry,
    Sent,
)
from ntf.channels.sending import send_now
from ntf.channels.tables import channel_setups
from ntf.config import Config
from ntf.errors import Invalid
from ntf.runtime import open_runtime
from tests.channels.fakes import message

WRONG_KEYS = 403, {}, {"x-amzn-ErrorType": "UnrecognizedClientException"}


def smtp(**changes):
    settings = {"host": "127.0.0.1", "security": "none", "sender": "hr@acme.example"}
    return {"provider": "smtp", "settings": settings | changes}


def mail(acme):
    return message(tenant=acme.tenant, address=acme.org.email("eve"))


async def test_a_tenant_sends_through_the_operators_server_and_cannot_read_its_settings(acme):
    email = (await acme.ada.get("/channels/email")).json()
    tried = await acme.ada.post("/channels/EMAIL/test")

    assert email["uses_defaults"] and email["providers"][0]["settings"] == {}
    assert tried.json()["items"] == [{"provider": "smtp", "outcome": "SENT", "reason": None}]
    assert await acme.reach(Channel.SMS) == "channel_not_set_up"


async def test_a_tenants_accounts_replace_the_defaults_until_they_are_removed(acme, fake):
    await acme.set_up("EMAIL", fake.account("ses"), smtp() | {"name": "spare"})
    assert [route.name for route in await acme.routes(Channel.EMAIL)] == ["ses", "spare"]

    await acme.set_up("EMAIL")
    assert [route.account.shared for route in await acme.routes(Channel.EMAIL)] == [True]


async def test_secrets_are_neither_returned_nor_stored_nor_audited_in_the_clear(acme, fake):
    saved = await acme.set_up("WHATSAPP", fake.account("whatsapp"))
    listed = await acme.ada.get("/channels")
    async with acme.org.tx() as tx:
        stored = [await tx.all(sa.select(table)) for table in (channel_setups, audit)]

    assert saved["providers"][0]["secrets_set"] == ["access_token", "app_secret", "verify_token"]
    assert all(stored)
    assert "s3cret" not in f"{saved}{listed.text}{[tuple(rows[0]) for rows in stored]}"


async def test_a_secret_left_out_is_kept_unless_the_host_changes(acme, fake):
    (shown,) = (await acme.set_up("WHATSAPP", fake.account("whatsapp")))["providers"]
    edited = {"provider": "whatsapp", "settings": shown["settings"] | {"phone_number_id": "5"}}
    await acme.set_up("WHATSAPP", edited)
    await acme.ada.post("/channels/WHATSAPP/test", json={"to": "+91 98765-43210"})
    edited["settings"]["endpoint_url"] = "https://graph.invalid"
    moved = await acme.ada.put("/channels/WHATSAPP", json={"providers": [edited]})

    (call,) = fake.calls
    assert (call.path, call.headers["Authorization"]) == ("/v23.0/5/messages", "Bearer s3cret")
    assert call.body["to"] == "+919876543210"
    assert "access_token: enter it again" in moved.json()["detail"]


async def test_enabling_a_channel_changes_the_tenants_setting_and_nothing_else(acme, fake):
    await acme.set_up("SMS", fake.account("sns"), monthly_cap=5)
    changes = {"SMS": {"enabled": True}, "PUSH": {"enabled": False}}
    _, push, sms, *_ = (await acme.ada.put("/channels", json=changes)).json()["items"]

    assert (push["enabled"], sms["enabled"]) == (False, True)
    assert (sms["monthly_cap"], len(sms["providers"])) == (5, 1)
    async with acme.org.tx() as tx:
        assert tx.settings.channels_enabled == ("IN_APP", "EMAIL", "SMS")


async def test_a_bad_set_up_is_refused_naming_its_field(acme, fake):
    no_keys = {"access_key_id": None, "secret_access_key": None}
    refusals = [
        ("EMAIL", [{"provider": "smpt"}], "did you mean 'smtp'"),
        ("EMAIL", [smtp(), smtp()], "providers.1.name"),
        ("EMAIL", [smtp(host="10.0.0.5")], "not on the public internet"),
        ("EMAIL", [smtp(sender="HR")], "settings.sender"),
        ("EMAIL", [smtp(hots="x")], "settings.hots"),
        ("EMAIL", [smtp(password="a\0")], "NUL"),
        ("EMAIL", [smtp(ca_certificate="é")], "settings.ca_certificate"),
        ("EMAIL", [fake.account("ses", **no_keys)], "access_key_id"),
        ("EMAIL", [fake.account("ses", region="x.example.com/")], "settings.region"),
        ("EMAIL", [fake.account("ses", endpoint_url="http://a.invalid")], "settings.endpoint_url"),
        ("PUSH", [fake.account("expo", endpoint_url="http://10.0.0.5")], "not on the public"),
        ("PUSH", [fake.account("expo", endpoint_url="http://xn--")], "settings.endpoint_url"),
        ("PUSH", [fake.account("expo", access_token="s3cret\nX: y")], "settings.access_token"),
        ("PUSH", [fake.account("fcm", service_account="{s3cret")], "settings.service_account"),
        ("SMS", [smtp()], "it sends EMAIL"),
        ("IN_APP", [], "always on"),
    ]
    for channel, accounts, words in refusals:
        response = await acme.ada.put(f"/channels/{channel}", json={"providers": accounts})
        assert (response.status_code, words in response.text) == (422, True), response.text
        assert "s3cret" not in response.text


async def test_only_admins_see_or_change_channels(acme):
    paths = ["", "/EMAIL", "/providers", "/usage", "/suppressions"]
    responses = [await acme.eve.get(f"/channels{path}") for path in paths]
    responses += [await acme.eve.put(f"/channels{path}", json={}) for path in paths[:2]]
    responses += [await acme.eve.post("/channels/EMAIL/test")]
    assert {response.status_code for response in responses} == {403}


async def test_wrong_credentials_alert_once_and_the_next_account_sends(acme, fake, stack):
    fake.script["outbound-emails"] = WRONG_KEYS
    await acme.set_up("EMAIL", fake.account("ses"), smtp(port=stack.smtp_port))

    async with open_runtime(acme.runtime.config) as other_process:
        sends = [send_now(r, Channel.EMAIL, mail(acme)) for r in [acme.runtime, other_process] * 3]
        answers = await asyncio.gather(*sends)

    assert {type(answer) for answer in answers} == {Sent}
    (alert,) = await acme.events("ntf.channel.misconfigured")
    assert (alert["provider"], alert["reason"]) == ("ses", "sesv2_UnrecognizedClientException")
    ses, spare = (await acme.ada.get("/channels/EMAIL")).json()["providers"]
    assert (ses["problem"]["reason"], spare["problem"]) == (alert["reason"], None)

    fake.script.clear()
    await acme.ada.post("/channels/EMAIL/test", json={"provider": "ses"})
    assert (await acme.ada.get("/channels/EMAIL")).json()["providers"][0]["problem"] is None


async def test_settings_sealed_with_another_secret_keep_messages_waiting(acme):
    await acme.set_up("EMAIL", smtp())
    changed = acme.runtime.config.model_copy(update={"secret": SecretStr("x" * 32)})
    async with open_runtime(changed) as runtime:
        answer = await send_now(runtime, Channel.EMAIL, mail(acme))
    assert answer == Misconfigured("settings_unreadable")


class PagerSettings(ProviderSettings):
    key: SecretStr


class Pager(Provider[PagerSettings]):
    """A third party's provider, and a careless one."""

    channel = Channel.EMAIL
    label = "Pager"
    settings_model = PagerSettings

    async def send(self, message):
        if message.title == "Hang":
            await asyncio.Event().wait()
        raise OSError(message.address, message.body, self.settings.key.get_secret_value())


@pytest.fixture
def pager(install):
    install(pager=Pager)
    return {"provider": "pager", "settings": {"key": "s3cret"}}


async def test_what_a_third_partys_provider_raises_is_never_shown(acme, pager, caplog):
    caplog.set_level(logging.DEBUG, "ntf")
    await acme.set_up("EMAIL", pager)
    kinds = (await acme.ada.get("/channels/providers")).json()["items"]

    assert await send_now(acme.runtime, Channel.EMAIL, mail(acme)) == Retry("provider_error")
    assert kinds[-1]["settings_schema"]["properties"]["key"]["format"] == "password"
    assert "pager raised OSError" in caplog.text
    assert not any(private in caplog.text for private in ("eve@", "approved", "s3cret"))


async def test_a_provider_that_hangs_is_given_up_on(acme, pager, monkeypatch):
    monkeypatch.setattr("ntf.channels.routes.SEND_SECONDS", 0.01)
    await acme.set_up("EMAIL", pager)
    (route,) = await acme.routes(Channel.EMAIL)
    assert await route.send(message(title="Hang", address="a@b.c")) == Retry("provider_timeout")


async def test_the_operators_wrong_keys_are_reported_to_the_system_tenant_too(acme, fake):
    fake.script["outbound-emails"] = WRONG_KEYS
    given = acme.runtime.config.model_dump() | {"providers": [fake.account("ses")]}
    async with open_runtime(Config(**given)) as runtime:
        assert [account.name for account in runtime.resource(Accounts).defaults] == ["ses", "smtp"]
        assert isinstance(await send_now(runtime, Channel.EMAIL, mail(acme)), Sent)

    for tenant in (acme.tenant, "system"):
        alerts = await acme.events("ntf.channel.misconfigured", tenant)
        assert [alert["default"] for alert in alerts if alert["provider"] == "ses"] == [True]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("NTF_SMTP_URL", "mail.example.com", "starts with smtp://"),
        ("NTF_SMTP_URL", "smtp://hr:s3cret/x@mail.example.com", "NTF_SMTP_URL"),
        ("NTF_PROVIDERS", '[{"provider": "sns", "settings": {}}]', "region"),
    ],
)
def test_the_operators_mistake_names_its_variable(monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Invalid, match=words) as raised:
        default_accounts(Config(database_url="postgresql:///unused", secret="x" * 32))
    assert variable in str(raised.value) and "s3cret" not in str(raised.value)
