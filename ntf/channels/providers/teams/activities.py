"""What Teams posts to the bot, and what it is answered."""

from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field

from ntf.channels.chat import Click, Reply
from ntf.channels.provider import Callback, ForgedCallback
from ntf.channels.providers.teams import cards
from ntf.channels.providers.teams.cards import Json

Id = Annotated[str, Field(pattern=r"^[!-~]{1,400}$")]


def _at(key: str, *path: str, default: Any = ...) -> Any:
    return Field(default, validation_alias=AliasPath(key, *path))


class _Activity(BaseModel):
    type: str
    name: str | None = None
    channel: str | None = _at("channelId", default=None)
    service_url: str | None = _at("serviceUrl", default=None)
    directory: str | None = _at("channelData", "tenant", "id", default=None)
    scope: str | None = _at("conversation", "conversationType", default=None)

    @property
    def is_from_a_card(self) -> bool:
        return (self.type, self.name) == ("invoke", "adaptiveCard/action")


class _CardAction(BaseModel):
    directory: Id = _at("channelData", "tenant", "id")
    user: Id = _at("from", "aadObjectId")
    conversation: Id = _at("conversation", "id")
    message: Id = _at("replyToId")
    trigger: str | None = _at("value", "trigger", default=None)
    verb: str = _at("value", "action", "verb")
    ticket: str = _at("value", "action", "data", "ticket")
    inputs: dict[str, str | None] = _at("value", "action", "data")


def check(callback: Callback, signed_service_url: object, directory: str) -> None:
    """A token is good for one bot, whichever directory or channel has called it."""
    activity = _Activity.model_validate_json(callback.body)
    if not signed_service_url or activity.service_url != signed_service_url:
        raise ForgedCallback
    if (activity.channel, activity.directory) != ("msteams", directory):
        raise ForgedCallback
    # A copy of a card in a group must never be redrawn with what one member may see.
    if activity.is_from_a_card and activity.scope != "personal":
        raise ForgedCallback


def click(callback: Callback) -> Click | None:
    if not _Activity.model_validate_json(callback.body).is_from_a_card:
        return None
    action = _CardAction.model_validate_json(callback.body)
    pressed = action.trigger != "automatic" and action.verb != cards.REFRESH
    return Click(
        workspace=action.directory,
        user=action.user,
        action=action.verb if pressed else None,
        ticket=action.ticket,
        reference=f"{action.conversation}/{action.message}",
        comment=action.inputs.get(cards.box_of(action.verb)) or "",
        handle=action.conversation,
    )


def response(callback: Callback, reply: Reply | None) -> Json | None:
    """A card takes the place of the old one. Text is shown under it, and what was typed stays."""
    if not _Activity.model_validate_json(callback.body).is_from_a_card:
        return None
    if reply and reply.card:
        return {"statusCode": 200, "type": cards.MEDIA_TYPE, "value": cards.adaptive(reply.card)}
    text = reply.text if reply else ""
    return {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": text}
