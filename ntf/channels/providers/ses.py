"""E-mail through Amazon SES, with bounces and complaints from SNS."""

from typing import Any, ClassVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from ntf.channels.provider import (
    Answer,
    Callback,
    Channel,
    Dead,
    Message,
    Misconfigured,
    Permanent,
    Progress,
    Report,
    Retry,
    Sent,
)
from ntf.channels.providers.aws import AwsProvider, AwsSettings
from ntf.channels.providers.mime import Composer, InvalidAddress, Mailbox, ascii_address
from ntf.channels.providers.sns_topic import TOPIC_ARN, Topic
from ntf.net.addresses import AddressGuard


class SesSettings(AwsSettings):
    sender: Mailbox = Field(description="A verified identity, such as HR <hr@example.com>")
    reply_to: Mailbox | None = None
    configuration_set: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,64}$")
    topic_arn: str | None = Field(
        None,
        title="Topic ARN",
        description="The SNS topic that posts bounces and complaints to the callback URL",
        pattern=TOPIC_ARN,
    )


class SesProvider(AwsProvider[SesSettings]):
    channel = Channel.EMAIL
    label = "Amazon SES"
    settings_model = SesSettings
    service = "sesv2"
    errors: ClassVar = {
        "TooManyRequestsException": Retry,
        "ThrottlingException": Retry,
        "MessageRejected": Permanent,
        "BadRequestException": Permanent,
        "AccountSuspendedException": Misconfigured,
        "SendingPausedException": Misconfigured,
        "MailFromDomainNotVerifiedException": Misconfigured,
        "NotFoundException": Misconfigured,
        "LimitExceededException": Misconfigured,
    }

    def __init__(self, settings: SesSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._composer = Composer(settings.sender, settings.reply_to)
        self.topic = Topic(settings.topic_arn)

    def call(self, client: Any, message: Message) -> Answer:
        try:
            recipient = ascii_address(message.address)
        except InvalidAddress:
            return Permanent("invalid_address")
        request = {
            "FromEmailAddress": self._composer.mailbox,
            "Destination": {"ToAddresses": [recipient]},
            "Content": {"Raw": {"Data": self._composer.compose(message, recipient)}},
            # SES replaces the Message-ID, so events are matched by tag. A tag cannot hold a dot.
            "EmailTags": [
                {"Name": "ntf_tenant", "Value": message.tenant.encode().hex()},
                {"Name": "ntf_message", "Value": message.id},
            ],
        }
        if self.settings.configuration_set:
            request["ConfigurationSetName"] = self.settings.configuration_set
        try:
            return Sent(client.send_email(**request)["MessageId"])
        except client.exceptions.MessageRejected as error:
            # An unverified sender, or the sandbox: the admin can mend both, and the mail then goes.
            if "not verified" in str(error):
                return Misconfigured("sesv2_identity_not_verified")
            raise

    async def receive(self, callback: Callback) -> list[Report]:
        text = await self.topic.open(callback.body)
        # SES tries a new topic with a sentence in plain text.
        return _Event.model_validate_json(text).reports() if text.startswith("{") else []


class _Recipient(BaseModel):
    address: str = Field(alias="emailAddress")


def _at(*path: str | int, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasPath(*path))  # type: ignore[arg-type]


class _Event(BaseModel):
    kind: str = Field(validation_alias=AliasChoices("eventType", "notificationType"))
    reference: str | None = _at("mail", "messageId")
    tenant: str | None = _at("mail", "tags", "ntf_tenant", 0)
    message_id: str | None = _at("mail", "tags", "ntf_message", 0)
    bounce_type: str | None = _at("bounce", "bounceType")
    bounced: list[_Recipient] = _at("bounce", "bouncedRecipients", default=[])
    feedback: str | None = _at("complaint", "complaintFeedbackType")
    complained: list[_Recipient] = _at("complaint", "complainedRecipients", default=[])

    def reports(self) -> list[Report]:
        match self.kind:
            case "Bounce" if self.bounce_type == "Permanent":
                return self._about(self.bounced, Progress.BOUNCED, Dead("bounced"))
            case "Bounce":
                return self._about([], Progress.FAILED, Permanent("soft_bounce"))
            case "Complaint" if self.feedback != "not-spam":
                return self._about(self.complained, Progress.COMPLAINED, Dead("complained"))
            case "Reject":
                return self._about([], Progress.FAILED, Permanent("sesv2_rejected"))
            case "Delivery":
                return self._about([], Progress.DELIVERED, None)
        return []

    def _about(
        self, recipients: list[_Recipient], progress: Progress, problem: Dead | Permanent | None
    ) -> list[Report]:
        if not self.reference:
            raise ValueError("the event names no message")
        return [
            Report(
                reference=self.reference,
                progress=progress,
                problem=problem,
                address=recipients[0].address if recipients else None,  # We send to one at a time.
                tenant=self.tenant and bytes.fromhex(self.tenant).decode(),
                message_id=self.message_id,
            )
        ]
