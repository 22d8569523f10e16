"""What holds for every provider that speaks HTTP."""

from datetime import timedelta

import pytest

from ntf.channels import registry
from ntf.channels.provider import Misconfigured, Retry, Sent, WhatsAppTemplate
from ntf.net import http
from ntf.net.addresses import AddressGuard
from tests.channels.fakes import LOOPBACK, message

SENDS = {
    "ses": "outbound-emails",
    "sns": "Publish",
    "fcm": "messages:send",
    "expo": "send",
    "whatsapp": "messages",
}
ANY = message(address="eve@example.com", whatsapp=WhatsAppTemplate("hello_world", "en_US"))


@pytest.mark.parametrize("key", SENDS)
@pytest.mark.parametrize("reply", [None, (502, "<html>Bad gateway"), (200, "<html>Sign in")])
async def test_an_outage_or_a_proxys_page_is_retried_by_the_caller(fake, provider, key, reply):
    fake.script[SENDS[key]] = reply
    assert isinstance(await provider(key).send(ANY), Retry)
    assert len(fake.bodies(SENDS[key])) == 1


@pytest.mark.parametrize("key", SENDS)
async def test_retry_after_is_handed_to_the_caller(fake, provider, key):
    fake.script[SENDS[key]] = 503, "", {"Retry-After": "120"}
    assert (await provider(key).send(ANY)).after == timedelta(seconds=120)


@pytest.mark.parametrize("key", SENDS)
async def test_a_redirect_is_not_followed(fake, provider, key):
    fake.script[SENDS[key]] = 307, "", {"Location": f"{fake.url}/moved/getReceipts"}
    assert not isinstance(await provider(key).send(ANY), Sent)
    assert not fake.bodies("getReceipts")


@pytest.mark.parametrize("key", ["expo", "whatsapp"])
async def test_an_endpoint_is_checked_again_when_sending(fake, key):
    settings = registry.tenant_settings(key, fake.account(key)["settings"], LOOPBACK)
    provider = registry.provider_class(key)(settings, AddressGuard())
    assert await provider.send(ANY) == Misconfigured("address_not_public")
    assert fake.calls == []
    await provider.close()


async def test_an_overlong_answer_is_not_read(fake, provider):
    fake.script["send"] = 200, {"data": [{"status": "ok", "id": "x" * 1_100_000}]}
    assert await provider("expo").send(ANY) == Retry("expo_unreachable")


async def test_a_named_endpoint_is_reached_at_the_address_that_was_checked(fake):
    async def resolver(host):
        return ["127.0.0.1"]

    host = f"push.invalid:{fake.server_port}"
    settings = registry.tenant_settings("expo", {"endpoint_url": f"http://{host}"}, LOOPBACK)
    guard = AddressGuard(LOOPBACK.allowed, resolver)
    provider = registry.provider_class("expo")(settings, guard)
    assert isinstance(await provider.send(ANY), Sent)
    assert fake.calls[0].headers["Host"] == host
    await provider.close()


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        *[("7", 7), ("9" * 30, 86400), ("Mon, 01 Jan 2001 00:00:00 GMT", 0)],
        *[("", None), ("-1", None), ("nan", None), ("soon", None), ("9" * 5000, None)],
    ],
)
def test_any_retry_after_gives_a_sane_wait(value, seconds):
    wait = http.retry_after({"retry-after": value})
    assert (wait if wait is None else wait.total_seconds()) == seconds
