"""SMS through Amazon SNS."""

from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar

from botocore.exceptions import ClientError
from pydantic import Field

from ntf.channels.provider import (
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

_MOST_SEGMENTS = 10
_DLT_ID = r"^[0-9]{1,50}$"


class SnsSettings(AwsSettings):
    sender_id: str | None = Field(None, title="Sender ID", pattern=r"^[A-Za-z0-9-]{1,11}$")
    dlt_entity_id: str | None = Field(
        None, title="DLT entity ID", description="For numbers in India", pattern=_DLT_ID
    )
    dlt_verification_template_id: str | None = Field(
        None, title="DLT template ID of the verification code", pattern=_DLT_ID
    )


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

    def call(self, client: Any, message: Message) -> Answer:
        if count_segments(message.body) > _MOST_SEGMENTS:
            return Permanent("sms_too_long")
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
        return Sent(published["MessageId"])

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
