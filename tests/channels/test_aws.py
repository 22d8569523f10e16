"""SES and SNS through boto3, against a fake that answers as they are documented to."""

import json
from base64 import b64decode
from datetime import timedelta

import pytest

from ntf.channels.provider import (
    VERIFICATION_MESSAGE,
    Callback,
    Dead,
    ForgedCallback,
    Misconfigured,
    Permanent,
    Progress,
    Retry,
    Sent,
)
from ntf.channels.segments import count_segments
from tests.channels.fakes import NUMBER, TOPIC, bounce, message, sns_post, sns_xml, stub_amazon

EVE = "eve@example.com"
DLT = {"sender_id": "ACMEHR", "dlt_entity_id": "11", "dlt_verification_template_id": "99"}


async def test_ses_gets_the_raw_message_and_tags_that_its_events_echo(fake, provider):
    fake.script["outbound-emails"] = 200, {"MessageId": "ses-1"}
    ses = provider("ses", configuration_set="ntf")

    assert await ses.send(message(address=EVE, tenant="acme.in")) == Sent("ses-1")

    (sent,) = fake.bodies("outbound-emails")
    assert (sent["Destination"], sent["ConfigurationSetName"]) == ({"ToAddresses": [EVE]}, "ntf")
    assert b"Subject: Leave\r\n" in b64decode(sent["Content"]["Raw"]["Data"])
    assert "Credential=AKIDFAKE/" in fake.calls[0].headers["Authorization"]
    event = bounce(EVE)
    event["mail"]["tags"] = {tag["Name"]: [tag["Value"]] for tag in sent["EmailTags"]}
    stub_amazon(ses)
    (report,) = await ses.receive(Callback(sns_post(event), {}))
    assert (report.tenant, report.message_id, report.address) == ("acme.in", "d1", EVE)


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (429, "TooManyRequestsException", Retry),
        (400, "ThrottlingException", Retry),
        (500, "InternalFailure", Retry),
        (400, "MessageRejected", Permanent),
        (400, "BadRequestException", Permanent),
        (400, "AccountSuspendedException", Misconfigured),
        (400, "SendingPausedException", Misconfigured),
        (400, "MailFromDomainNotVerifiedException", Misconfigured),
        (404, "NotFoundException", Misconfigured),
        (400, "LimitExceededException", Misconfigured),
        (403, "UnrecognizedClientException", Misconfigured),
    ],
)
async def test_each_ses_error_is_classed_after_one_request(fake, provider, status, code, kind):
    fake.script["outbound-emails"] = status, {"message": EVE}, {"x-amzn-ErrorType": code}
    answer = await provider("ses").send(message(address=EVE))
    assert (type(answer), len(fake.calls)) == (kind, 1)
    assert EVE not in answer.reason


async def test_an_unverified_ses_sender_keeps_the_message(fake, provider):
    error = {"message": "Email address is not verified."}
    fake.script["outbound-emails"] = 400, error, {"x-amzn-ErrorType": "MessageRejected"}
    answer = await provider("ses").send(message(address=EVE))
    assert answer == Misconfigured("sesv2_identity_not_verified")


def sns_error(status, code):
    return status, f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, "Throttling", Retry),
        (500, "InternalError", Retry),
        (400, "InvalidParameter", Permanent),
        (400, "ParameterValueInvalid", Permanent),
        (403, "AuthorizationError", Misconfigured),
        (403, "InvalidClientTokenId", Misconfigured),
    ],
)
async def test_each_sns_error_is_classed_after_one_request(fake, provider, status, code, kind):
    fake.script["Publish"] = sns_error(status, code)
    assert await provider("sns").send(message(address=NUMBER)) == kind(f"sns_{code}")
    assert len(fake.bodies("Publish")) == 1


@pytest.mark.parametrize(
    ("given", "dlt"),
    [
        ({"dlt_template_id": "22"}, {"EntityId": "11", "TemplateId": "22"}),
        ({"type": VERIFICATION_MESSAGE}, {"EntityId": "11", "TemplateId": "99"}),
        ({"dlt_template_id": "22", "address": "+14155552671"}, {}),
        ({}, {}),
    ],
)
async def test_dlt_ids_go_as_a_pair_and_only_to_india(fake, provider, given, dlt):
    text = "Days > 3 for R&D"
    answer = await provider("sns", **DLT).send(message(**{"address": NUMBER, "body": text} | given))

    (sent,) = fake.bodies("Publish")
    attributes = {
        name.rpartition(".")[2]: sent[key.replace(".Name", ".Value.StringValue")]
        for key, name in sent.items()
        if key.endswith(".Name")
    }
    assert isinstance(answer, Sent) and sent["Message"] == text
    assert attributes == {"SMSType": "Transactional", "SenderID": "ACMEHR"} | dlt


async def test_a_number_that_replied_stop_is_dead_and_not_published_to(fake, provider):
    asking = "CheckIfPhoneNumberIsOptedOut"
    fake.script[asking] = 200, sns_xml(asking, "isOptedOut", "true")
    assert isinstance(await provider("sns").send(message(address=NUMBER)), Dead)
    assert not fake.bodies("Publish")


async def test_keys_that_may_only_publish_still_send(fake, provider):
    fake.script["CheckIfPhoneNumberIsOptedOut"] = sns_error(403, "AuthorizationError")
    assert isinstance(await provider("sns").send(message(address=NUMBER)), Sent)


@pytest.mark.parametrize(
    ("character", "count", "segments"),
    [
        *[("a", 160, 1), ("a", 161, 2), ("a", 306, 2), ("a", 307, 3), ("é", 160, 1)],
        *[("€", 80, 1), ("€", 81, 2), ("€", 153, 3)],
        *[("₹", 70, 1), ("₹", 71, 2), ("छ", 134, 2), ("छ", 135, 3), ("🎉", 35, 1), ("🎉", 36, 2)],
    ],
)
def test_segments_are_counted_as_carriers_bill_them(character, count, segments):
    assert count_segments(character * count) == segments


def complaint(feedback):
    details = {"complaintFeedbackType": feedback, "complainedRecipients": [{"emailAddress": EVE}]}
    return {"notificationType": "Complaint", "mail": {"messageId": "ref-1"}, "complaint": details}


@pytest.mark.parametrize("signing", [{"SignatureVersion": "2"}, {"Subject": None}])
@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (bounce(EVE), [(Progress.BOUNCED, Dead("bounced"))]),
        (bounce(EVE, kind="Transient"), [(Progress.FAILED, Permanent("soft_bounce"))]),
        (complaint("abuse"), [(Progress.COMPLAINED, Dead("complained"))]),
        (complaint("not-spam"), []),
        ({"eventType": "Delivery", "mail": {"messageId": "1"}}, [(Progress.DELIVERED, None)]),
        ({"eventType": "Open", "mail": {"messageId": "1"}}, []),
        ("Successfully validated SNS topic for Amazon SES event publishing.", []),
    ],
)
async def test_each_signed_ses_event_is_read(provider, event, expected, signing):
    stub_amazon(provider("ses"))
    reports = await provider("ses").receive(Callback(sns_post(event, **signing), {}))
    assert [(report.progress, report.problem) for report in reports] == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"TopicArn": TOPIC + "-other"},
        {"TopicArn": TOPIC + "-other", "Type": "SubscriptionConfirmation", "Token": "t"},
        {"SigningCertURL": "https://sns.ap-south-1.amazonaws.com.example.com/a.pem"},
        {"SigningCertURL": "http://sns.ap-south-1.amazonaws.com/a.pem"},
        {"SigningCertURL": "https://sns.ap-south-1.amazonaws.com/?Action=x&y=.pem"},
        {"SignatureVersion": "3"},
    ],
)
async def test_a_post_from_elsewhere_is_refused_before_anything_is_fetched(provider, changes):
    asked = stub_amazon(provider("ses"))
    with pytest.raises(ForgedCallback):
        await provider("ses").receive(Callback(sns_post(bounce(EVE), **changes), {}))
    assert asked == []


async def test_a_post_that_was_altered_or_signed_by_another_is_refused(provider):
    stub_amazon(provider("ses"))
    altered = sns_post(bounce(EVE)).replace(b"eve@", b"max@")
    unsigned = json.dumps(json.loads(altered) | {"Signature": None}).encode()
    for body in (altered, unsigned, sns_post(bounce(EVE), by="stranger"), b"[]", b"\xff"):
        with pytest.raises(ForgedCallback):
            await provider("ses").receive(Callback(body, {}))


async def test_a_post_too_old_to_be_known_as_a_repeat_is_ignored(provider):
    stub_amazon(provider("ses"))
    old = sns_post(bounce(EVE), age=timedelta(days=15))
    assert await provider("ses").receive(Callback(old, {})) == []


async def test_a_subscription_is_confirmed_at_amazon_whatever_url_it_names(provider):
    asked = stub_amazon(provider("ses"))
    post = sns_post("", Type="SubscriptionConfirmation", Token="t1", SubscribeURL="https://x.test")
    await provider("ses").receive(Callback(post, {}))
    assert asked[-1].startswith("https://sns.ap-south-1.amazonaws.com/?Action=ConfirmSubscription")
    assert asked[-1].endswith("&Token=t1")
