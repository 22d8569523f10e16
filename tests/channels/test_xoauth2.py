"""Signing in with a token: a real SMTP server and a fake token endpoint, both on loopback."""

import asyncio
import json
from datetime import timedelta

import jwt
import pytest
from cryptography.x509 import load_pem_x509_certificate
from pydantic import ValidationError

from ntf.channels import registry
from ntf.channels.provider import Misconfigured, Retry, Sent
from ntf.channels.providers.oauth import NoToken, Tokens
from ntf.net.addresses import AddressGuard
from tests.channels.fakes import LOOPBACK, message, service_account, signer
from tests.channels.mail_server import TRUSTED, Server

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")

APP = {"client_id": "app", "client_secret": "s3cret"}
CREDENTIALS = {
    "microsoft365": APP | {"tenant_id": "acme.example"},
    "gmail": APP | {"refresh_token": "1//s3cret"},
    "google_workspace": {"service_account": service_account()},
}
MAIL = message(address="eve@example.com")


@pytest.fixture
async def server():
    server = await Server().listen("starttls", needs_login=True)
    yield server
    server.stop()


@pytest.fixture
async def account(server, fake):
    opened = []

    def account(key="microsoft365", **changes):
        local = {"host": "127.0.0.1", "port": server.port, "endpoint_url": fake.url, **TRUSTED}
        values = local | {"sender": "HR <hr@acme.example>"} | CREDENTIALS[key] | changes
        settings = registry.tenant_settings(key, values, LOOPBACK)
        opened.append(registry.provider_class(key)(settings, LOOPBACK))
        return opened[-1]

    yield account
    for provider in opened:
        await provider.close()


async def test_microsoft_365_signs_in_with_the_applications_own_credentials(account, server, fake):
    assert isinstance(await account().send(MAIL), Sent)

    [call] = fake.calls
    scope = "https://outlook.office365.com/.default"
    assert call.path == "/acme.example/oauth2/v2.0/token"
    assert call.body == APP | {"grant_type": "client_credentials", "scope": scope}
    assert server.bearers == [("hr@acme.example", "short-lived")]


async def test_gmail_signs_in_with_a_refresh_token_as_the_mailbox_named(account, server, fake):
    assert isinstance(await account("gmail", mailbox="ada@acme.example").send(MAIL), Sent)
    assert fake.bodies("token") == [CREDENTIALS["gmail"] | {"grant_type": "refresh_token"}]
    assert server.bearers == [("ada@acme.example", "short-lived")]


async def test_a_service_account_acts_for_the_mailbox(account, fake):
    assert isinstance(await account("google_workspace").send(MAIL), Sent)

    key = load_pem_x509_certificate(signer("google").cert_pem.bytes()).public_key()
    [form] = fake.bodies("token")
    audience = "https://oauth2.googleapis.com/token"
    claims = jwt.decode(form["assertion"], key, ["RS256"], audience=audience)
    assert (claims["sub"], claims["scope"]) == ("hr@acme.example", "https://mail.google.com/")
    assert claims["iss"] == "push@acme-app.example"


@pytest.mark.parametrize(("expires_in", "asked"), [(3600, 1), (0, 2)])
async def test_a_token_is_kept_until_it_expires(account, server, fake, expires_in, asked):
    fake.script["token"] = 200, {"access_token": "short-lived", "expires_in": expires_in}
    provider = account()
    for _ in range(2):
        await provider.send(MAIL)
        await provider.close_idle()
    assert (len(fake.calls), len(server.received)) == (asked, 2)


async def test_a_token_that_lapses_under_an_open_connection_is_renewed(account, server, fake):
    provider = account()
    await provider.send(MAIL)
    server.tokens, server.replies["MAIL"] = {"next"}, "530 5.7.57 Client not authenticated"
    fake.script["token"] = 200, {"access_token": "next", "expires_in": 3600}

    assert isinstance(await provider.send(MAIL), Sent)
    assert [token for _, token in server.bearers] == ["short-lived", "short-lived", "next"]


async def test_a_new_token_that_is_refused_holds_the_batch_after_one_try(account, server):
    server.tokens.clear()
    provider = account()
    answers = await asyncio.gather(*(provider.send(MAIL) for _ in range(8)))
    assert (set(answers), len(server.bearers)) == ({Misconfigured("smtp_535")}, 1)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ((401, {"error": "invalid_client"}), Misconfigured("oauth_invalid_client")),
        ((400, {"error": "invalid_grant"}), Misconfigured("oauth_invalid_grant")),
        ((400, {"error": "hr@acme.example is unknown"}), Misconfigured("oauth_http_400")),
        ((200, {"access_token": "a\r\nb"}), Misconfigured("oauth_no_token")),
        ((302, "", {"Location": "/elsewhere"}), Misconfigured("oauth_http_302")),
        ((429, "", {"Retry-After": "9"}), Retry("oauth_http_429", timedelta(seconds=9))),
        ((503, "<html>"), Retry("oauth_http_503")),
        (None, Retry("oauth_unreachable")),
    ],
)
async def test_no_answer_of_the_token_endpoint_fails_the_message(account, fake, reply, expected):
    fake.script["token"] = reply
    assert await account().send(MAIL) == expected


async def test_the_token_endpoint_must_pass_the_address_check(fake):
    with pytest.raises(NoToken) as refused:
        await Tokens(f"{fake.url}/token", lambda: APP, AddressGuard()).get()
    assert (refused.value.answer, fake.calls) == (Misconfigured("address_not_public"), [])


def key_file(private_key):
    return json.dumps({"client_email": "a@b.example", "private_key": private_key})


@pytest.mark.parametrize("text", ["{s3cret", "{}", key_file("s3cret")])
def test_what_is_not_a_key_file_is_refused_unquoted(account, text):
    with pytest.raises(ValidationError, match="not a service account") as refused:
        account("google_workspace", service_account=text)
    assert "s3cret" not in str(refused.value)
