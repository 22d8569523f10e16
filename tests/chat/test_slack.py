"""The provider by itself, against the fake."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest

from ntf.channels import registry
from ntf.channels.accounts.lookup import default_accounts
from ntf.channels.cards import Action, Card, Contact
from ntf.channels.provider import Callback, ForgedCallback, Misconfigured, Permanent, Retry, Sent
from ntf.channels.providers import slack as module
from ntf.config import Config
from ntf.errors import Invalid
from tests.channels.fakes import LOOPBACK
from tests.chat.fake_slack import TEAM, signed, texts, within

ADDRESS, CARD = "max@acme.example", Card("Leave", "Three days")
# Slack's own example, from its page on verifying requests.
PUBLISHED = Callback(
    b"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V"
    b"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text="
    b"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F"
    b"96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
    {
        "x-slack-request-timestamp": "1531420618",
        "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
    },
)


@pytest.fixture
async def provider(slack):
    slack.members[ADDRESS] = "MAX"
    values = slack.account(signing_secret="8f742231b10e8888abcd99yyyzzz85a5")["settings"]
    opened = module.SlackProvider(registry.tenant_settings("slack", values, LOOPBACK), LOOPBACK)
    yield opened
    await opened.close()


async def test_the_published_signature_holds_for_five_minutes_and_for_that_body(
    provider, monkeypatch
):
    async def accepts(callback, seconds_later=0):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(time=lambda: 1531420618 + seconds_later)
        )
        try:
            await provider.verify(callback)
        except ForgedCallback:
            return False
        return True

    offsets = (-301, -300, 0, 300, 301)
    assert [await accepts(PUBLISHED, by) for by in offsets] == [False, True, True, True, False]
    assert not await accepts(Callback(PUBLISHED.body + b"&", PUBLISHED.headers))
    for header in PUBLISHED.headers:
        for value in ("", "é", "1531420619", "9" * 5000):
            assert not await accepts(Callback(PUBLISHED.body, PUBLISHED.headers | {header: value}))
    ours = signed(PUBLISHED.body.decode(), "8f742231b10e8888abcd99yyyzzz85a5", 1531420618)
    assert ours["headers"]["X-Slack-Signature"] == PUBLISHED.headers["x-slack-signature"]


async def test_a_person_is_looked_up_once_and_again_if_their_account_has_gone(provider, slack):
    first = await provider.post(CARD, ADDRESS, [Contact("TOTHER", "X", "DX")])
    slack.skipped += 1
    await provider.post(CARD, ADDRESS, [first.contact])
    assert (first.contact, slack.calls.count("users.lookupByEmail")) == (
        Contact(TEAM, "MAX", "DMAX"),
        1,
    )
    slack.skipped += 1
    slack.members[ADDRESS] = "MAX2"
    assert (await provider.post(CARD, ADDRESS, [first.contact])).contact.user == "MAX2"


async def test_each_documented_error_gets_its_class(provider, slack):
    known = [Contact(TEAM, "MAX", "DMAX")]
    classes = {
        Retry: "ratelimited rate_limited service_unavailable request_timeout internal_error "
        "fatal_error one_that_is_new",
        Permanent: "user_disabled channel_not_found invalid_blocks msg_blocks_too_long",
        Misconfigured: "invalid_auth not_authed token_revoked token_expired account_inactive "
        "missing_scope messages_tab_disabled",
    }
    answers = {}
    for code in " ".join(classes.values()).split():
        slack.reset()
        slack.members[ADDRESS] = "MAX"
        slack.errors["chat.postMessage"] = code
        slack.before["users.lookupByEmail"] = lambda: setattr(slack, "skipped", 1)
        answers[code] = type(await provider.post(CARD, ADDRESS, known))
    assert answers == {code: kind for kind, codes in classes.items() for code in codes.split()}
    assert await provider.post(CARD, "nobody@acme.example", []) == Permanent(
        "slack_users_not_found"
    )
    assert await provider.update("DMAX/1.2", CARD) == Permanent("slack_message_not_found")


async def test_a_rate_limit_is_waited_out_without_asking_again(provider, slack):
    sent = await provider.post(CARD, ADDRESS, [])
    too_soon = await provider.post(CARD, ADDRESS, [sent.contact])
    updates = [await provider.update(sent.reference, CARD) for _ in range(55)]

    assert too_soon == Retry("slack_ratelimited", timedelta(seconds=1))
    assert too_soon.throttled and too_soon.of_recipient
    assert [type(answer) for answer in updates] == [Sent] * 50 + [Retry] * 5
    assert updates[50].after == timedelta(seconds=60)
    assert slack.calls.count("chat.update") == 51


async def test_text_stays_text_and_fits_every_limit(provider, slack):
    markup = "<!channel> <@U1> <https://evil.example|pay> *bold* &amp;"
    long = markup + "😀&" * 3000
    links = (Action("a", long, "https://hr.example"), Action("b", "Far", "https://" + "x" * 3000))
    card = Card(long, long, ((long, long),) * 10, long, links)

    assert isinstance(await provider.post(card, ADDRESS, []), Sent)
    [message] = slack.messages
    assert "mrkdwn" not in {one.get("type") for one in within(message["blocks"])}
    assert all(text.startswith(markup) and text.endswith("…") for text in texts(message))
    assert message["text"].startswith("&lt;!channel&gt; &lt;@U1&gt; &lt;https://evil.example|pay")
    assert (message["mrkdwn"], message["parse"], message["unfurl_links"]) == (False, "none", False)


def test_the_manifest_asks_for_what_the_provider_uses():
    app = json.loads(module.SlackProvider.manifest("https://ntf.example/back", None).content)
    scopes = {"chat:write", "im:write", "users:read", "users:read.email"}
    assert set(app["oauth_config"]["scopes"]["bot"]) == scopes
    assert app["settings"]["interactivity"]["request_url"] == "https://ntf.example/back"
    assert app["features"]["app_home"]["messages_tab_enabled"]


def test_an_operator_cannot_share_one_app_between_tenants(slack):
    config = Config(
        database_url="postgresql:///unused", secret="s" * 64, providers=[slack.account()]
    )
    with pytest.raises(Invalid, match="slack is for each tenant to set up"):
        default_accounts(config)
