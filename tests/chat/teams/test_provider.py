"""The provider by itself, against the fake."""

import json
import time
from datetime import timedelta
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from PIL import Image

from ntf.channels import registry
from ntf.channels.cards import Action, Card, Contact
from ntf.channels.provider import Callback, ForgedCallback, Misconfigured, Permanent, Retry, Sent
from ntf.channels.providers.teams import signatures
from ntf.channels.providers.teams.provider import TeamsProvider
from tests.channels.fakes import LOOPBACK
from tests.chat.fake_slack import within
from tests.chat.teams.fake import APP, DIRECTORY, Refused, card_of, texts

ADDRESS, CARD = "o'neil+hr@acme.example", Card("Leave", "Three days")
KNOWN = Contact(DIRECTORY, "max", "a:max")


@pytest.fixture
async def provider(teams):
    teams.users["max"] = ADDRESS
    values = teams.account(tenant_id=f" {DIRECTORY.upper()} ")["settings"]
    opened = TeamsProvider(registry.tenant_settings("teams", values, LOOPBACK), LOOPBACK)
    yield opened
    await opened.close()


@pytest.fixture
def accepts(provider, teams):
    async def verify(changes=None, header=None, **signing):
        activity = teams.activity("invoke", "max", name="adaptiveCard/action") | (changes or {})
        content, headers = teams.signed(activity, **signing).values()
        try:
            await provider.verify(Callback(content, headers if header is None else header))
        except ForgedCallback:
            return False
        return True

    return verify


async def test_a_callback_must_pass_every_check(accepts, teams):
    now = int(time.time())
    wrong = {
        "no token": {"header": {}},
        "not a token": {"header": {"authorization": "Bearer é.a.b"}},
        "half a token": {"header": {"authorization": "Bearer a.b"}},
        "another key": {"key": teams.other_key},
        "an unknown key": {"kid": "unknown"},
        "a key for another channel": {"kid": "web"},
        "unsigned": {"algorithm": "none"},
        "a shared secret": {"algorithm": "HS256", "key": "k" * 32},
        "another algorithm": {"algorithm": "RS512"},
        "issuer": {"iss": "https://api.botframework"},
        "another bot": {"aud": DIRECTORY},
        "no audience": {"aud": None},
        "expired": {"exp": now - 301},
        "never expires": {"exp": None},
        "too early": {"nbf": now + 400},
        "service": {"changes": {"serviceUrl": f"{teams.url}/other/"}},
        "no service": {"changes": {"serviceUrl": None}, "serviceurl": None},
        "channel": {"changes": {"channelId": "directline"}},
        "directory": {"changes": {"channelData": {"tenant": {"id": APP}}}},
        "no directory": {"changes": {"channelData": {}}},
        "in a group": {
            "changes": {"conversation": {"id": "19:x", "conversationType": "groupChat"}}
        },
    }
    assert [name for name, how in wrong.items() if await accepts(**how)] == []
    assert await accepts() and await accepts(exp=now - 200) and await accepts(nbf=now + 299)
    assert teams.calls == ["metadata", "keys"]


async def test_keys_are_fetched_again_for_a_new_one_and_daily(accepts, teams, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(signatures, "time", clock)
    now, new = 0, {"kid": "new", "key": teams.other_key}
    assert await accepts()
    teams.published["new"] = teams.other_key, ["msteams"]
    assert not await accepts(**new)
    now = 60
    assert await accepts(**new)

    del teams.published["current"]
    teams.errors["keys"] = Refused(503)
    now = 24 * 3600
    assert await accepts()
    now += 60
    for _ in range(2):
        with pytest.raises(ConnectionError):
            await accepts()
    teams.errors.clear()
    now += 5
    assert (await accepts(), await accepts(**new), teams.calls.count("keys")) == (False, True, 4)


async def test_a_person_is_looked_up_once_and_again_if_their_account_has_gone(provider, teams):
    first = await provider.post(CARD, ADDRESS, [Contact(APP, "other", "a:other")])
    await provider.post(CARD, ADDRESS, [first.contact])
    assert first.contact == KNOWN
    assert teams.calls == ["token", "users", "token", "open", "send", "send"]

    teams.users = {"max2": ADDRESS}
    assert (await provider.post(CARD, ADDRESS, [KNOWN])).contact.user == "max2"
    teams.not_installed.add("max2")
    assert await provider.post(CARD, ADDRESS, []) == Permanent("teams_not_installed")
    teams.users["twin"] = ADDRESS
    assert await provider.post(CARD, ADDRESS, []) == Permanent("teams_address_shared")
    assert await provider.post(CARD, "x' or mail ne '", []) == Permanent("teams_user_not_found")


async def test_a_revoked_token_and_a_late_consent_mend_themselves(provider, teams):
    teams.consented = False
    refused = await provider.post(CARD, ADDRESS, [])
    assert refused == Misconfigured("teams_directory_authorization_request_denied")
    teams.consented = True
    assert isinstance(await provider.post(CARD, ADDRESS, []), Sent)
    teams.tokens.clear()
    assert isinstance(await provider.post(CARD, ADDRESS, [KNOWN]), Sent)
    teams.tokens.clear()
    teams.errors["token"] = Refused(401, error="invalid_client")
    assert await provider.post(CARD, ADDRESS, [KNOWN]) == Misconfigured("oauth_invalid_client")


async def test_each_documented_error_gets_its_class(provider, teams):
    hidden = json.dumps({"subCode": "MessageWritesBlocked"})
    cases = [
        (Refused(412, "PreconditionFailed"), Retry("teams_http_412")),
        (Refused(502, "ServiceError"), Retry("teams_http_502")),
        (Refused(400, "BadArgument"), Permanent("teams_bad_argument")),
        (Refused(413, "MessageSizeTooBig"), Permanent("teams_message_size_too_big")),
        (Refused(404, "ConversationNotFound"), Permanent("teams_conversation_not_found")),
        (Refused(403, "BotNotInConversationRoster"), Permanent("teams_not_installed")),
        (Refused(403, "BadArgument"), Permanent("teams_not_installed")),
        (Refused(403, "ConversationBlockedByUser"), Permanent("teams_blocked")),
        (Refused(403, errorCode=209, message=hidden), Permanent("teams_blocked")),
        (Refused(403, "BotDisabledByAdmin"), Misconfigured("teams_bot_disabled_by_admin")),
        (Refused(401, "BotNotRegistered"), Misconfigured("teams_bot_not_registered")),
        (Refused(404, "max@acme.example"), Misconfigured("teams_http_404")),
    ]
    for refusal, expected in cases:
        teams.errors["send"] = refusal
        assert await provider.post(CARD, ADDRESS, [KNOWN]) == expected
    gone = await provider.update("a:max/1", CARD)
    assert gone == Permanent("teams_activity_not_found_in_conversation")


async def test_a_rate_limit_uses_up_no_retry(provider, teams, monkeypatch):
    monkeypatch.setattr("tests.chat.teams.fake.time", SimpleNamespace(monotonic=lambda: 0))
    answers = [await provider.post(CARD, ADDRESS, [KNOWN]) for _ in range(8)]
    assert [type(answer) for answer in answers] == [Sent] * 7 + [Retry]
    assert (answers[7].after, answers[7].throttled) == (timedelta(seconds=1), True)


async def test_text_stays_text_and_fits_the_limit(provider, teams):
    markup = "[pay](https://evil.example) **now** <at>All</at> {{{DATE(2026-05-04T00:00:00Z)}}"
    long = markup + '😀"{{' * 20_000
    links = (Action("a", long, "https://hr.example"), Action("b", "Far", "https://" + "x" * 3000))

    card = Card(long, long, ((long, long),) * 10, long, links)
    assert isinstance(await provider.post(card, ADDRESS, []), Sent)
    [message] = teams.sent_to("max")
    drawn = card_of(message)
    kinds = {one["type"] for one in within(drawn)}
    assert kinds == {"AdaptiveCard", "RichTextBlock", "TextRun", "Action.OpenUrl"}
    assert "{{" not in json.dumps(drawn) and "entities" not in json.dumps(message)
    seen = [text.replace("\N{WORD JOINER}", "") for text in texts(drawn)]
    assert [text.startswith(markup) and text.endswith("…") for text in seen] == [True] * 13


async def test_the_package_holds_the_bot_and_its_icons(provider):
    made = TeamsProvider.manifest("https://ntf.example/v1/back", provider.settings)
    archive = ZipFile(BytesIO(made.content))
    app = json.loads(archive.read("manifest.json"))
    icons = {kind: Image.open(archive.open(name)) for kind, name in app["icons"].items()}

    assert [(bot["botId"], bot["scopes"]) for bot in app["bots"]] == [(APP, ["personal"])]
    assert (icons["color"].size, icons["outline"].size) == ((192, 192), (32, 32))
    assert {colour for _, colour in icons["outline"].getcolors()} == {(255,) * 4, (255,) * 3 + (0,)}
