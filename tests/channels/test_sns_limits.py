"""SNS accepts what it will drop: in its sandbox, and past the monthly spending limit."""

import pytest

from ntf.channels.accounts import health
from ntf.channels.provider import TEST_MESSAGE, Misconfigured, Sent
from tests.channels.fakes import NUMBER, message, sns_spend_limit, sns_xml

STATUS, NUMBERS = "GetSMSSandboxAccountStatus", "ListSMSSandboxPhoneNumbers"
DENIED = 403, "<ErrorResponse><Error><Code>AuthorizationError</Code></Error></ErrorResponse>"
IN_SANDBOX = 200, sns_xml(STATUS, "IsInSandbox", "true")
PENDING = "+14155552671"


@pytest.fixture
def sns(provider):
    return provider("sns", sender_id="LIMITS")


def trial(address=NUMBER):
    """A test message asks for the limits afresh."""
    return message(address=address, type=TEST_MESSAGE)


async def test_the_sandbox_holds_messages_to_numbers_that_it_would_drop(fake, sns):
    members = "".join(
        f"<member><PhoneNumber>{number}</PhoneNumber><Status>{status}</Status></member>"
        for number, status in ((NUMBER, "Verified"), (PENDING, "Pending"))
    )
    fake.script |= {STATUS: IN_SANDBOX, NUMBERS: (200, sns_xml(NUMBERS, "PhoneNumbers", members))}
    assert (await sns.send(trial())).warning == "sns_sandbox"
    assert await sns.send(message(address=PENDING)) == Misconfigured("sns_sandbox")
    assert [body["PhoneNumber"] for body in fake.bodies("Publish")] == [NUMBER]
    assert len(fake.bodies(STATUS)) == 1

    fake.script.clear()
    assert (await sns.send(trial(PENDING))).warning is None


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ({"GetSMSAttributes": (200, sns_spend_limit(1))}, "sns_low_spend_limit"),
        ({"GetSMSAttributes": (200, sns_spend_limit(None))}, "sns_low_spend_limit"),
        ({"GetSMSAttributes": (200, sns_spend_limit(50))}, None),
        ({STATUS: IN_SANDBOX, NUMBERS: DENIED}, "sns_sandbox"),
        ({STATUS: DENIED, "GetSMSAttributes": None}, None),
    ],
)
async def test_what_may_be_dropped_is_sent_with_a_warning(fake, sns, script, warning):
    fake.script |= script
    answer = await sns.send(trial())
    assert (type(answer), answer.warning) == (Sent, warning)


async def test_admins_hear_once_that_messages_may_be_dropped(acme, fake, monkeypatch):
    monkeypatch.setattr(health, "NOTE_AGAIN_SECONDS", 0)
    fake.script["GetSMSAttributes"] = 200, sns_spend_limit(1)
    await acme.set_up("SMS", fake.account("sns"))
    for _ in range(2):
        assert (await acme.ada.post("/channels/SMS/test", json={"to": NUMBER})).is_success
    assert len(await acme.events("ntf.channel.warning")) == 1

    await acme.org.drain("event")
    [alert] = (await acme.ada.get("/notifications")).json()["items"]
    assert alert["title"] == "The SMS channel may be losing messages"
    assert "USD 1" in alert["body"]
