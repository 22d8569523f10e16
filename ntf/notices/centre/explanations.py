"""Why a notice reached its reader, and why each channel was used or not."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.deliveries import queue
from ntf.deliveries.models import Delivery, DeliveryEvent, Status
from ntf.errors import NotFound
from ntf.notices.centre import items
from ntf.notices.tables import notices
from ntf.phrases import Phrase, Phrased

# Notices store the codes, so these sentences can improve without touching a row.
_SENTENCES = {
    "named": Phrase("You were named as a recipient."),
    "system": Phrase("It is an operational notice, for whoever runs the service."),
    "override_used": Phrase("It uses your organisation's own wording."),
    "override_failed": Phrase(
        "Your organisation's wording could not be rendered, so another was used."
    ),
    "wording_failed": Phrase(
        "The wording in your language could not be rendered, so another was used."
    ),
    "default": Phrase("This channel is a default for this type of notice."),
    "not_a_default": Phrase("This channel is off for this type of notice until you turn it on."),
    "mandatory": Phrase("This type of notice is mandatory, so preferences cannot turn it off."),
    "type_preference": Phrase("This follows your preference for this type of notice."),
    "category_preference": Phrase("This follows your preference for this category."),
    "channel_preference": Phrase("This follows your preference for this channel."),
    "channel_disabled": Phrase("Your organisation does not use this channel."),
    "channel_not_set_up": Phrase("No provider is set up for this channel."),
    "monthly_cap_reached": Phrase("Your organisation has reached this channel's monthly cap."),
    "no_address": Phrase("Your profile has no address for this channel."),
    "no_device": Phrase("You have no device registered for push."),
    "number_not_verified": Phrase("Your phone number is not verified."),
    "no_whatsapp_opt_in": Phrase("You have not opted in to WhatsApp."),
    "no_whatsapp_template": Phrase("This type of notice has no approved WhatsApp template."),
    "suppressed": Phrase("Your address is suppressed after a bounce or a complaint."),
    "quiet_hours": Phrase("It was held until the end of your quiet hours."),
    "digest": Phrase("It was held for your daily digest."),
    "shortened": Phrase("The text was over this channel's limit and was shortened."),
    "fallback": Phrase("It is shown here because another channel failed."),
    "task_closed": Phrase("Its task was closed."),
    "delegation_ended": Phrase("The delegation that gave you its task has ended."),
    "question_closed": Phrase("The question no longer needs an answer."),
    "resolved": Phrase("The problem that it reported is over."),
    "cancelled": Phrase("Its sender cancelled it."),
    "replaced": Phrase("A newer notice replaced it."),
    "invalid": Phrase("It was withdrawn, because it may not replace the notice that it names."),
    "expired": Phrase("It expired."),
    "type_retired": Phrase("This type of notice was retired."),
    "type_disabled": Phrase("Your organisation turned this type of notice off."),
    "person_not_active": Phrase("The recipient is no longer active."),
}
_NOT_A_CAUSE = ("shortened",)


class Reason(BaseModel):
    code: str
    detail: Phrased


class ChannelExplanation(BaseModel):
    """`reason` and `detail` are the last word; `steps` is every reason, in order."""

    channel: Channel
    status: Status
    reason: str
    detail: Phrased
    steps: list[Reason]
    not_before: datetime | None = None
    attempts: int = 0
    events: list[DeliveryEvent] = []


class Explanation(BaseModel):
    id: UUID
    request_id: UUID
    status: str
    steps: list[Reason]
    channels: list[ChannelExplanation]
    collapsed_requests: list[UUID]


async def explain(tx: Tx, caller: Caller, id: UUID) -> Explanation:
    """It holds no wording, so admins may read anyone's."""
    columns = notices.c["request_id", "explanation", "collapsed", "withdrawn_reason"]
    query = sa.select(*columns, *items.STATUS_COLUMNS).where(notices.c.id == id)
    if not caller.can(Permission.TENANT_MANAGE):
        query = query.where(items.owned_by(caller))
    row = await tx.first(query)
    if row is None:
        raise NotFound("There is no such notification.")
    codes = [step["reason"] for step in row.explanation if "channel" not in step]
    return Explanation(
        id=id,
        request_id=row.request_id,
        status=items.status_of(row, tx.now),
        steps=[_reason(code) for code in (*codes, row.withdrawn_reason) if code],
        channels=_channels(row.explanation, (await queue.of_notices(tx, [id]))[id]),
        collapsed_requests=row.collapsed,
    )


async def channels_of(tx: Tx, ids: Collection[UUID]) -> dict[UUID, list[ChannelExplanation]]:
    rows = await tx.all(sa.select(*notices.c["id", "explanation"]).where(notices.c.id.in_(ids)))
    deliveries = await queue.of_notices(tx, ids)
    return {row.id: _channels(row.explanation, deliveries[row.id]) for row in rows}


def _channels(
    explanation: Sequence[dict[str, str]], deliveries: Sequence[Delivery]
) -> list[ChannelExplanation]:
    sent = {delivery.channel: delivery for delivery in deliveries}
    explained = []
    for channel in registry.in_order(step["channel"] for step in explanation if "channel" in step):
        codes = [step["reason"] for step in explanation if step.get("channel") == channel]
        delivery = sent.get(channel)
        if delivery and delivery.reason and delivery.reason != codes[-1]:
            codes.append(delivery.reason)
        last = _reason(next(code for code in reversed(codes) if code not in _NOT_A_CAUSE))
        unsent = Status.SENT if "fallback" in codes else Status.SKIPPED
        progress = (
            delivery.model_dump(include={"not_before", "attempts", "events"}) if delivery else {}
        )
        explained.append(
            ChannelExplanation(
                channel=channel,
                status=delivery.status if delivery else unsent,
                reason=last.code,
                detail=last.detail,
                steps=[_reason(code) for code in codes],
                **progress,
            )
        )
    return explained


def _reason(code: str) -> Reason:
    if code.startswith("role:"):
        held = Phrase("You hold the role %(role)s.", role=code.removeprefix("role:"))
        return Reason(code=code, detail=held)
    failed = Phrase("The last attempt failed.").in_api(f"The last attempt ended with {code}.")
    return Reason(code=code, detail=_SENTENCES.get(code, failed))
