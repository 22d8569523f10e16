"""The SMTP provider against a real SMTP server on loopback."""

import asyncio
from contextlib import closing
from email import message_from_bytes, policy
from ipaddress import ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntf.channels.provider import Dead, Misconfigured, Permanent, Retry, Sent
from ntf.channels.providers.mime import Composer
from ntf.channels.providers.smtp import SmtpProvider, SmtpSettings
from ntf.net.addresses import AddressGuard
from tests.channels.fakes import message
from tests.channels.mail_server import TRUSTED, Server, to_loopback

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")

LOGIN = {"username": "hr", "password": "right"}


@pytest.fixture
async def start():
    opened = []

    async def start(offers="none", allowed="127.0.0.1/32", **given):
        server = await Server().listen(offers, needs_login="username" in given)
        values = {
            "host": "mail.example.com",
            "port": server.port,
            "security": offers,
            "sender": '"Acme, HR" <hr@acme.example>',
        }
        provider = SmtpProvider(
            SmtpSettings(**values | given), AddressGuard([ip_network(allowed)], to_loopback)
        )
        opened.append((server, provider))
        return server, provider

    yield start
    for server, provider in opened:
        await provider.close()
        server.listener.close()


def mail(**changes):
    return message(**{"address": "eve@example.com"} | changes)


async def send_many(provider, count):
    return await asyncio.gather(*(provider.send(mail(id=f"d{n}")) for n in range(count)))


@pytest.mark.parametrize("security", ["none", "starttls", "tls"])
async def test_a_message_arrives_whole_under_each_kind_of_security(start, security):
    server, provider = await start(security, **TRUSTED, **LOGIN)
    unsubscribe = "<https://ntf.example/unsubscribe/" + "t" * 200 + ">"

    answer = await provider.send(
        mail(
            title="छुट्टी", body=".\n.dot", html="<p>é</p>", headers={"List-Unsubscribe": unsubscribe}
        )
    )

    got = message_from_bytes(server.received[0].content, policy=policy.default)
    assert answer == Sent("<d1@acme.example>") == Sent(got["Message-ID"])
    assert (got["Subject"], got["From"]) == ("छुट्टी", '"Acme, HR" <hr@acme.example>')
    assert (got["List-Unsubscribe"], got["Auto-Submitted"]) == (unsubscribe, "auto-generated")
    assert [part.get_content() for part in got.iter_parts()] == [".\r\n.dot", "<p>é</p>"]


@pytest.mark.parametrize(
    ("stage", "reply", "expected"),
    [
        ("RCPT", "450 4.2.1 eve@example.com is busy", Retry("smtp_450")),
        ("RCPT", "421 Closing", Retry("smtp_421")),
        ("RCPT", "550 5.1.1 eve@example.com is unknown", Dead("no_such_mailbox")),
        ("RCPT", "552 5.2.2 Mailbox full", Permanent("smtp_552")),
        ("RCPT", "554 5.7.1 Relay access denied", Misconfigured("smtp_relaying_denied")),
        ("MAIL", "530 5.7.0 Authentication required", Misconfigured("smtp_530")),
        ("MAIL", "550 5.1.1 Unknown sender", Misconfigured("smtp_sender_refused")),
        ("MAIL", "421 Closing", Retry("smtp_421")),
        ("DATA", "451 4.3.0 Try later", Retry("smtp_451")),
        ("DATA", "554 5.6.0 Refused", Permanent("smtp_554")),
    ],
)
async def test_each_reply_is_classed_and_spares_the_next_message(start, stage, reply, expected):
    server, provider = await start()
    server.replies[stage] = reply

    assert await provider.send(mail()) == expected
    assert isinstance(await provider.send(mail()), Sent)
    assert len(server.received) == 1


STORE = "STOREDRV.Submission.Exception:"


@pytest.mark.parametrize(
    ("stage", "reply", "reason"),
    [
        ("DATA", f"554 5.2.0 {STORE}SubmissionQuotaExceededException", "smtp_daily_quota"),
        ("DATA", f"554 5.2.0 {STORE}SendAsDeniedException.MapiException", "smtp_send_as_denied"),
        ("DATA", "554 5.2.0 Failed to process message", "smtp_submission_refused"),
        ("DATA", "554 5.2.2 mailbox full", "smtp_sender_mailbox_full"),
        ("DATA", "550 5.7.60 SMTP; Client does not have permissions", "smtp_send_as_denied"),
        ("DATA", "550 5.2.251 Sender throttled", "smtp_sender_blocked"),
        ("RCPT", "550 5.2.255 Sender throttled", "smtp_sender_blocked"),
        ("DATA", "554 Access denied: User is not authorized", "smtp_access_denied"),
        ("DATA", "554 Message rejected: Address is not verified.", "smtp_identity_not_verified"),
        ("DATA", "454 Throttling failure: Daily message quota exceeded", "smtp_daily_quota"),
        ("DATA", "550-5.4.5 Daily user sending\r\n550 5.4.5 limit exceeded", "smtp_daily_quota"),
        ("RCPT", "550 5.4.5 Daily SMTP relay limit exceeded", "smtp_daily_quota"),
        ("RCPT", "550 5.1.1 <hr@acme.example>: Sender address rejected", "smtp_sender_refused"),
        ("RCPT", "454 4.7.1 <eve@example.com>: Relay access denied", "smtp_relaying_denied"),
    ],
)
async def test_a_fault_of_the_account_is_not_blamed_on_the_message(start, stage, reply, reason):
    server, provider = await start()
    server.replies[stage] = reply
    assert await provider.send(mail()) == Misconfigured(reason)


@pytest.mark.parametrize(
    ("stage", "reply"),
    [
        ("RCPT", "554 5.2.2 mailbox full"),
        ("RCPT", "554 5.7.1 <eve@example.com>: Recipient address rejected: Access denied"),
        ("RCPT", "554 5.7.1 <relay@example.com> takes no mail"),
        ("DATA", f"554 5.2.0 {STORE}InvalidRecipientsException"),
    ],
)
async def test_a_fault_of_the_recipient_is_not_blamed_on_the_account(start, stage, reply):
    server, provider = await start()
    server.replies[stage] = reply
    assert await provider.send(mail()) == Permanent("smtp_554")


@pytest.mark.parametrize(
    ("stage", "reply", "throttled", "of_recipient"),
    [
        ("DATA", "432 4.3.2 Concurrent connections limit exceeded", True, False),
        ("DATA", "454 Throttling failure: Maximum sending rate exceeded", True, False),
        ("MAIL", "421 4.4.2 Message submission rate for this client has exceeded", True, False),
        ("RCPT", "451 4.7.500 Server busy", True, False),
        ("RCPT", "450 4.2.0 <throttle@example.com> is greylisted", False, True),
        ("DATA", "451 4.3.0 Local error", False, False),
    ],
)
async def test_throttling_is_told_from_other_delays(start, stage, reply, throttled, of_recipient):
    server, provider = await start()
    server.replies[stage] = reply
    answer = await provider.send(mail())
    assert (answer.throttled, answer.of_recipient) == (throttled, of_recipient)


@pytest.mark.parametrize(
    ("host", "per_minute"),
    [("SMTP.Office365.com", 30), ("acme.mail.protection.outlook.com", None), ("x.example", None)],
)
def test_microsofts_limits_are_the_default_for_its_host(host, per_minute):
    provider = SmtpProvider(SmtpSettings(host=host, sender="hr@acme.example"), AddressGuard())
    assert provider.default_pace().per_minute == per_minute


async def test_a_batch_shares_a_few_connections(start):
    server, provider = await start(connections=3)
    await send_many(provider, 30)
    assert len(server.received) == 30
    assert len(server.sessions) <= 3


async def test_a_server_that_allows_one_connection_still_gets_the_whole_batch(start):
    server, provider = await start()
    server.most_connections = 1
    await send_many(provider, 30)
    assert len(server.received) == 30


async def test_a_connection_that_the_server_dropped_is_replaced_unnoticed(start):
    server, provider = await start()
    await provider.send(mail())
    server.sessions[0].transport.close()
    await provider.send(mail())
    server.replies["MAIL"] = "421 Too many messages on this connection"
    await provider.send(mail())
    assert len(server.received) == 3


async def test_a_connection_left_idle_for_long_is_not_trusted(start, monkeypatch):
    monkeypatch.setattr("ntf.channels.providers.smtp._IDLE_SECONDS", 0)
    server, provider = await start()
    await provider.send(mail())
    await provider.send(mail())
    assert (len(server.sessions), len(server.received)) == (2, 2)


async def test_a_server_that_is_down_or_silent_means_retry(start):
    server, provider = await start(timeout_seconds=0.05)
    server.listener.close()
    assert set(await send_many(provider, 20)) <= {Retry("smtp_unreachable"), Retry("smtp_timeout")}

    loop = asyncio.get_running_loop()
    with closing(await loop.create_server(asyncio.Protocol, "127.0.0.1", 0)) as silent:
        _, provider = await start(port=silent.sockets[0].getsockname()[1], timeout_seconds=0.05)
        assert set(await send_many(provider, 20)) == {Retry("smtp_timeout")}


async def test_a_wrong_password_is_tried_once_for_a_whole_batch(start):
    server, provider = await start("starttls", **TRUSTED, **LOGIN | {"password": "wrong"})
    assert set(await send_many(provider, 20)) == {Misconfigured("smtp_535")}
    assert server.logins == 1


@pytest.mark.parametrize(
    ("offers", "given", "reason"),
    [
        ("none", {"security": "starttls"}, "smtp_starttls_or_login_not_offered"),
        ("none", {"security": "tls"}, "smtp_tls_failed"),
        ("starttls", {}, "smtp_certificate_not_trusted"),
        ("tls", TRUSTED | {"host": "other.example.com"}, "smtp_certificate_not_trusted"),
        ("none", {"allowed": "10.0.0.0/8"}, "address_not_public"),
    ],
)
async def test_the_password_is_not_given_to_a_doubtful_server(start, offers, given, reason):
    server, provider = await start(offers, **given, **LOGIN)
    assert await provider.send(mail()) == Misconfigured(reason)
    assert server.logins == 0


@pytest.mark.parametrize("address", ["eve", "a@b.com\r\nRCPT TO:<c@d.com>", "a@b.com, c@d.com"])
async def test_an_address_cannot_add_recipients(start, address):
    _, provider = await start()
    assert await provider.send(mail(address=address)) == Permanent("invalid_address")


@pytest.mark.parametrize(
    ("domain", "on_the_wire"),
    [
        ("Bücher.example", "xn--bcher-kva.example"),
        ("straße.example", "xn--strae-oqa.example"),
        ("βόλος.example", "xn--nxasmm1c.example"),
    ],
)
async def test_an_international_domain_is_never_sent_to_a_lookalike(start, domain, on_the_wire):
    server, provider = await start(sender=f"hr@{domain}")
    await provider.send(mail(address=f"eve@{domain}"))
    [got] = server.received
    assert (got.mail_from, got.rcpt_tos) == (f"hr@{on_the_wire}", [f"eve@{on_the_wire}"])
    assert SmtpSettings(host=domain, sender="hr@acme.example").host == on_the_wire


TRICKS = st.sampled_from(
    ["\r\nBcc: x@y.z", "=?utf-8?q?x?=", "\n--=_alternative--\n", " \n", "x" * 1200]
)
TEXT = st.lists(st.text(max_size=90) | TRICKS, max_size=4).map("".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(title=TEXT, body=TEXT)
def test_any_text_stays_text_in_subject_and_body(title, body):
    raw = Composer("hr@acme.example").compose(mail(title=title, body=body, html=body), "e@x.com")

    got = message_from_bytes(raw, policy=policy.default)
    assert raw.isascii() and max(map(len, raw.split(b"\r\n"))) <= 998
    assert "Bcc" not in got and not got.defects
    assert [c for c in got["Subject"] if c.isalnum()] == [c for c in title if c.isalnum()]
    lines = body.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\r\n")
    assert [part.get_content() for part in got.iter_parts()] == [lines, lines]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://127.0.0.1:1025", ("none", 1025, None)),
        ("smtp://hr%40acme.example:p%2Fw@mail.example.com", ("starttls", None, "hr@acme.example")),
        ("smtps://mail.example.com", ("tls", None, None)),
        ("smtp://mail.example.com?security=starttls", ("starttls", None, None)),
    ],
)
def test_the_operators_url_never_sends_a_login_in_the_clear_by_default(url, expected):
    read = SmtpSettings.from_url(url, "hr@acme.example")
    assert (read.security, read.port, read.username) == expected
