"""FCM through pyfcm, and Expo, against a fake that answers as they are documented to."""

import json
from datetime import timedelta

import pytest

from ntf.channels.provider import Dead, Misconfigured, Permanent, Retry, Sent
from tests.channels.fakes import EXPO_TOKEN, message, service_account

LINK = "https://hr.example/tasks/1"
DATA = {"id": "d1", "type": "leave.asked", "link": LINK}


def to(token, **changes):
    return message(**{"address": token, "link": LINK, "badge": 3, "type": "leave.asked"} | changes)


def seconds(count):
    return timedelta(seconds=count)


async def test_fcm_gets_the_link_and_badge_under_one_access_token(fake, provider):
    fcm = provider("fcm", android_channel_id="approvals")
    answers = [await fcm.send(to("token-1")) for _ in range(3)]

    call, sent = fake.calls[-1], fake.calls[-1].body["message"]
    assert {type(answer) for answer in answers} == {Sent}
    assert len(fake.bodies("token")) == 1
    assert call.path == "/v1/projects/acme-app/messages:send"
    assert call.headers["Authorization"] == "Bearer short-lived"
    assert (sent["token"], sent["data"]) == ("token-1", DATA)
    assert sent["apns"]["payload"]["aps"]["badge"] == 3
    assert sent["android"]["notification"]["notification_count"] == 3


def fcm_error(*details):
    return {"error": {"message": "about token-1", "details": details}}


INVALID = {"errorCode": "INVALID_ARGUMENT"}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ((404, fcm_error({"errorCode": "UNREGISTERED"})), Dead("device_not_registered")),
        ((404, fcm_error()), Misconfigured("fcm_http_404")),
        ((400, fcm_error(INVALID)), Dead("invalid_device_token")),
        (
            (400, fcm_error(INVALID, {"fieldViolations": [{"field": "message.data"}]})),
            Permanent("fcm_http_400"),
        ),
        ((401, fcm_error({"errorCode": "THIRD_PARTY_AUTH_ERROR"})), Misconfigured("fcm_http_401")),
        ((401, fcm_error({"reason": "ACCESS_TOKEN_EXPIRED"})), Retry("fcm_token_expired")),
        ((403, fcm_error()), Misconfigured("fcm_http_403")),
        ((429, fcm_error()), Retry("fcm_http_429", seconds(60))),
        ((429, fcm_error(), {"Retry-After": "300"}), Retry("fcm_http_429", seconds(300))),
        ((500, fcm_error()), Retry("fcm_http_500", seconds(10))),
        (
            (503, "<html>", {"Retry-After": "Fri, 31 Dec 2999 00:00:00 GMT"}),
            Retry("fcm_http_503", timedelta(days=1)),
        ),
    ],
)
async def test_each_fcm_answer_is_classed_after_one_request(fake, provider, reply, expected):
    fake.script["messages:send"] = reply
    assert await provider("fcm").send(to("token-1")) == expected
    assert len(fake.bodies("messages:send")) == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ((400, {"error": "invalid_grant"}), Misconfigured("fcm_key_refused")),
        ((503, {}), Retry("fcm_unreachable")),
    ],
)
async def test_a_refused_key_is_told_apart_from_an_outage(fake, provider, reply, expected):
    fake.script["token"] = reply
    assert await provider("fcm", android_channel_id="no token").send(to("token-1")) == expected
    assert len(fake.calls) == 1


async def test_another_projects_token_fails_alone_unless_every_token_does(fake, provider):
    fcm = provider("fcm", android_channel_id="mismatched")
    mismatch = 403, fcm_error({"errorCode": "SENDER_ID_MISMATCH"})
    fake.script["messages:send"] = mismatch
    answers = [await fcm.send(to(token)) for token in "aaabc"]
    assert answers == [Permanent("fcm_sender_id_mismatch")] * 4 + [
        Misconfigured("fcm_wrong_project")
    ]

    fake.script.clear()
    await fcm.send(to("d"))
    fake.script["messages:send"] = mismatch
    kinds = [type(await fcm.send(to(f"token-{n}"))) for n in range(20)]
    assert kinds == [Permanent] * 19 + [Misconfigured]


async def test_the_token_url_in_a_key_file_is_not_used(fake, provider):
    account = json.loads(service_account()) | {"token_uri": f"{fake.url}/elsewhere/token"}
    await provider("fcm", service_account=account).send(to("token-1"))
    assert fake.calls[0].path == "/token"


async def test_expo_gets_the_link_and_badge(fake, provider):
    assert isinstance(await provider("expo").send(to(EXPO_TOKEN)), Sent)
    (call,) = fake.calls
    (sent,) = call.body
    assert (call.path, call.headers["Authorization"]) == ("/--/api/v2/push/send", "Bearer s3cret")
    assert (sent["to"], sent["data"], sent["badge"]) == (EXPO_TOKEN, DATA, 3)


async def test_expo_makes_a_sound_and_lets_a_repeat_replace_the_first(fake, provider):
    await provider("expo").send(to(EXPO_TOKEN))
    (sent,) = fake.calls[0].body
    assert (sent["sound"], sent["tag"], sent["collapseId"]) == ("default", "d1", "d1")


def ticket(error):
    return 200, {"data": [{"status": "error", "message": EXPO_TOKEN, "details": {"error": error}}]}


def refusal(status, code):
    return status, {"errors": [{"code": code}]}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (ticket("DeviceNotRegistered"), Dead),
        (ticket("MessageRateExceeded"), Retry),
        (ticket("MessageTooBig"), Permanent),
        (ticket("InvalidCredentials"), Misconfigured),
        (ticket("MismatchSenderId"), Misconfigured),
        (ticket(EXPO_TOKEN), Permanent),
        (refusal(429, "TOO_MANY_REQUESTS"), Retry),
        (refusal(401, "UNAUTHORIZED"), Misconfigured),
        (refusal(400, "PUSH_TOO_MANY_EXPERIENCE_IDS"), Permanent),
    ],
)
async def test_each_expo_answer_is_classed(fake, provider, reply, kind):
    fake.script["send"] = reply
    answer = await provider("expo").send(to(EXPO_TOKEN))
    assert type(answer) is kind
    assert EXPO_TOKEN not in answer.reason


@pytest.mark.parametrize("body", ["छ" * 2000, '"\n' * 1000, "🎉" * 2000])
@pytest.mark.parametrize("key", ["fcm", "expo"])
async def test_a_long_body_is_shortened_to_fit_the_payload(fake, provider, key, body):
    await provider(key).send(to(EXPO_TOKEN, title="छ" * 140, body=body))
    sent = json.dumps(fake.calls[-1].body, ensure_ascii=False)
    assert 3000 < len(sent.encode()) <= 4096
    assert '…"' in sent


def test_each_token_goes_to_the_service_that_issued_it(provider):
    tokens = [EXPO_TOKEN, "ExpoPushToken[x]", "fcm:APA91b"]
    assert [provider("expo").accepts(token) for token in tokens] == [True, True, False]
    assert [provider("fcm").accepts(token) for token in tokens] == [False, False, True]
