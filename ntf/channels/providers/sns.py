"""SMS through Amazon SNS."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, ClassVar

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from pydantic import Field

from ntf.channels.provider import (
    TEST_MESSAGE,
    VERIFICATION_MESSAGE,
    Answer,
    Channel,
    Dead,
    Message,
    Misconfigured,
    Permanent,
    Retry,
    Sent,
)
from ntf.channels.providers.aws import AwsProvider, AwsSettings
from ntf.channels.segments import count_segments
from ntf.net.addresses import AddressGuard

_MOST_SEGMENTS = 10
_DLT_ID = r"^[0-9]{1,50}$"
_STARTING_SPEND_LIMIT_USD = 1
_ASK_AGAIN_SECONDS = 300
# These questions are a precaution. Keys that may not ask them must still send.
_UNANSWERED = (ClientError, BotoCoreError, ResponseParserError, KeyError, ValueError)


class SnsSettings(AwsSettings):
    sender_id: str | None = Field(None, title="Sender ID", pattern=r"^[A-Za-z0-9-]{1,11}$")
    dlt_entity_id: str | None = Field(
        None, title="DLT entity ID", description="For numbers in India", pattern=_DLT_ID
    )
    dlt_verification_template_id: str | None = Field(
        None, title="DLT template ID of the verification code", pattern=_DLT_ID
    )


@dataclass(slots=True)
class _Limits:
    """What makes SNS accept a message and then drop it, as far as the keys may ask."""

    warning: str | None = None
    verified: set[str] | None = None  # In the sandbox, the only numbers that are reached.
    asked_at: float = field(default_factory=time.monotonic)


def _ask_for_limits(client: Any) -> _Limits:
    limits = _Limits()
    with suppress(*_UNANSWERED):
        found = client.get_sms_attributes(attributes=["MonthlySpendLimit"])["attributes"]
        # An account that has never set a limit names none.
        if float(found.get("MonthlySpendLimit", 0)) <= _STARTING_SPEND_LIMIT_USD:
            limits.warning = "sns_low_spend_limit"
    with suppress(*_UNANSWERED):
        if client.get_sms_sandbox_account_status()["IsInSandbox"]:
            limits.warning = "sns_sandbox"
            pages = client.get_paginator("list_sms_sandbox_phone_numbers").paginate()
            numbers = [number for page in pages for number in page["PhoneNumbers"]]
            limits.verified = {n["PhoneNumber"] for n in numbers if n["Status"] == "Verified"}
    return limits


class SnsProvider(AwsProvider[SnsSettings]):
    channel = Channel.SMS
    label = "Amazon SNS"
    settings_model = SnsSettings
    service = "sns"
    errors: ClassVar = {
        "Throttling": Retry,
        "Throttled": Retry,
        "InternalError": Retry,
        "InvalidParameter": Permanent,
        "ParameterValueInvalid": Permanent,
        "AuthorizationError": Misconfigured,
    }

    def __init__(self, settings: SnsSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._limits: _Limits | None = None
        self._asking = threading.Lock()

    def call(self, client: Any, message: Message) -> Answer:
        if count_segments(message.body) > _MOST_SEGMENTS:
            return Permanent("sms_too_long")
        limits = self._current_limits(client, afresh=message.type == TEST_MESSAGE)
        if limits.verified is not None and message.address not in limits.verified:
            return Misconfigured("sns_sandbox")
        # Publishing to someone who replied STOP succeeds and goes nowhere. SNS enforces that
        # itself, so keys that may not ask, or a throttled question, need not stop the message.
        with suppress(ClientError):
            if client.check_if_phone_number_is_opted_out(phoneNumber=message.address)["isOptedOut"]:
                return Dead("opted_out", lasts=timedelta(days=30))
        published = client.publish(
            PhoneNumber=message.address,
            Message=message.body,
            MessageAttributes={
                name: {"DataType": "String", "StringValue": value}
                for name, value in self._attributes(message).items()
                if value
            },
        )
        return Sent(published["MessageId"], warning=limits.warning)

    def _current_limits(self, client: Any, *, afresh: bool) -> _Limits:
        with self._asking:
            known = self._limits
            if afresh or known is None or time.monotonic() - known.asked_at > _ASK_AGAIN_SECONDS:
                known = self._limits = _ask_for_limits(client)
            return known

    def _attributes(self, message: Message) -> dict[str, str | None]:
        settings = self.settings
        attributes = {
            "AWS.SNS.SMS.SMSType": "Transactional",
            "AWS.SNS.SMS.SenderID": settings.sender_id,
        }
        template = message.dlt_template_id
        if message.type == VERIFICATION_MESSAGE:
            template = settings.dlt_verification_template_id
        if message.address.startswith("+91") and settings.dlt_entity_id and template:
            attributes["AWS.MM.SMS.EntityId"] = settings.dlt_entity_id
            attributes["AWS.MM.SMS.TemplateId"] = template
        return attributes
