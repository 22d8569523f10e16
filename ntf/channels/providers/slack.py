"""Direct messages through a Slack app's bot, and the signed clicks on them."""

import hmac
import json
import re
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import parse_qs

import httpx
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError

from ntf.channels.cards import Action, Card, Contact, cut
from ntf.channels.chat import ChatProvider, Click, Failed, Manifest, Reply
from ntf.channels.provider import (
    Answer,
    Callback,
    Channel,
    ForgedCallback,
    Misconfigured,
    Permanent,
    Retry,
    Sent,
    Traits,
)
from ntf.channels.providers import http
from ntf.net.addresses import AddressError, AddressGuard
from ntf.net.http import retry_after
from ntf.phrases import Phrase

_SKEW_SECONDS = 300
_THROTTLED = {"ratelimited", "rate_limited"}
_NO_SUCH_CONVERSATION = {"channel_not_found", "user_disabled", "is_archived"}
_PERMANENT = _NO_SUCH_CONVERSATION | {
    *("users_not_found", "user_not_found", "cannot_dm_bot", "invalid_blocks"),
    *("msg_blocks_too_long", "message_not_found", "cant_update_message", "edit_window_closed"),
    *("expired_trigger_id", "exchanged_trigger_id"),
}
_ACCOUNT = {
    *("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
    *("missing_scope", "not_allowed_token_type", "messages_tab_disabled"),
}
_STYLES = {"good": "primary", "bad": "danger"}
_COMMENT = "comment"  # The id of the form's one block, and of its box.

Json = dict[str, Any]
_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class SlackSettings(http.HttpSettings):
    model_config = ConfigDict(json_schema_extra={"advanced": ["endpoint_url"]})

    bot_token: http.Token = Field(title="Bot token", description="It begins with xoxb-")
    signing_secret: http.Token = Field(title="Signing secret", description="Checks every click")


def _at(key: str, *path: str | int) -> Any:
    return Field(None, validation_alias=AliasPath(key, *path))


class _Result(BaseModel):
    ok: bool
    error: str = ""
    team_id: _Id | None = None
    ts: _Id | None = None
    user_id: _Id | None = _at("user", "id")
    conversation: _Id | None = _at("channel", "id")


class _Payload(BaseModel):
    type: str
    trigger_id: str = ""
    workspace: _Id | None = _at("team", "id")
    user_id: _Id | None = _at("user", "id")
    conversation: _Id | None = _at("container", "channel_id")
    ts: _Id | None = _at("container", "message_ts")
    action: str | None = _at("actions", 0, "action_id")
    ticket: str | None = _at("actions", 0, "value")
    metadata: str | None = _at("view", "private_metadata")
    comment: str | None = _at("view", "state", "values", _COMMENT, _COMMENT, "value")


class _Pressed(BaseModel):
    """The button that a form was opened for."""

    action: str
    ticket: str
    reference: Annotated[str, Field(pattern=r"^[!-~]{1,500}$")]


class SlackProvider(ChatProvider[SlackSettings]):
    channel = Channel("SLACK")
    traits = Traits("Slack")
    label = "Slack"
    settings_model = SlackSettings
    deadline_seconds = 3
    setup_steps = (
        Phrase("At api.slack.com/apps, create an app from a manifest, and paste the one below."),
        Phrase("Install the app in your workspace."),
        Phrase("Add Slack on this page, with the app's bot token and signing secret."),
        Phrase("Send yourself a test. People are found by the e-mail address in their profile."),
        Phrase("Turn the channel on."),
    )

    def __init__(self, settings: SlackSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._http = http.client(settings, "https://slack.com", guard, settings.bot_token)
        self._workspace: str | None = None
        self._paused_until: dict[str, float] = {}  # By method, as Slack's limits are.

    @classmethod
    def manifest(cls, callback_url: str, settings: SlackSettings | None) -> Manifest:
        scopes = ["chat:write", "im:write", "users:read", "users:read.email"]
        app = {
            "display_information": {"name": "Approvals"},
            "features": {
                "bot_user": {"display_name": "Approvals"},
                "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
            },
            "oauth_config": {"scopes": {"bot": scopes}},
            "settings": {"interactivity": {"is_enabled": True, "request_url": callback_url}},
        }
        return Manifest("slack-app.json", "application/json", json.dumps(app, indent=2).encode())

    async def post(self, card: Card, address: str, contacts: Sequence[Contact]) -> Answer:
        try:
            workspace = await self._own_workspace()
            if known := next((one for one in contacts if one.workspace == workspace), None):
                try:
                    return await self._post(card, known)
                except Failed as failed:  # They may have a new account under the same address.
                    if failed.answer.reason.removeprefix("slack_") not in _NO_SUCH_CONVERSATION:
                        raise
            user = _given((await self._call("users.lookupByEmail", email=address)).user_id)
            return await self._post(card, await self._open(workspace, user))
        except Failed as failed:
            return failed.answer

    async def update(self, reference: str, card: Card) -> Answer:
        conversation, _, ts = reference.partition("/")
        try:
            await self._call("chat.update", channel=conversation, ts=ts, **_message(card))
        except Failed as failed:
            return failed.answer
        return Sent(reference)

    async def tell(self, click: Click, text: str) -> Answer:
        try:
            contact = await self._open(click.workspace, click.user)
            return await self._post(Card("", text), contact)
        except Failed as failed:
            return failed.answer

    async def ask(self, click: Click, action: Action) -> bool:
        try:
            await self._call("views.open", trigger_id=click.handle, view=_form(click, action))
        except Failed:
            return False
        return True

    async def verify(self, callback: Callback) -> None:
        at = callback.headers.get("x-slack-request-timestamp", "")
        if not re.fullmatch(r"[0-9]{1,12}", at) or abs(time.time() - int(at)) > _SKEW_SECONDS:
            raise ForgedCallback
        secret = self.settings.signing_secret.get_secret_value().encode()
        digest = hmac.digest(secret, b"v0:%b:%b" % (at.encode(), callback.body), "sha256")
        given = callback.headers.get("x-slack-signature", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"v0={digest.hex()}".encode()):
            raise ForgedCallback
        # Every workspace that installs an app is signed for with the same secret.
        try:
            if (payload := _payload(callback)) and payload.workspace != await self._own_workspace():
                raise ForgedCallback
        except Failed:
            raise ConnectionError from None

    @classmethod
    def read(cls, callback: Callback) -> Click | None:
        payload, comment = _payload(callback), None
        if payload and payload.type == "view_submission":
            pressed = _Pressed.model_validate_json(payload.metadata or "")
            comment = payload.comment or ""
        elif payload and payload.type == "block_actions" and payload.ticket:  # A link has none.
            reference = payload.ts and f"{payload.conversation}/{payload.ts}"
            pressed = _Pressed(action=payload.action, ticket=payload.ticket, reference=reference)
        else:
            return None
        if not (payload.workspace and payload.user_id):
            return None
        who = {"workspace": payload.workspace, "user": payload.user_id}
        return Click(**who, **pressed.model_dump(), comment=comment, handle=payload.trigger_id)

    @classmethod
    def response(cls, callback: Callback, reply: Reply | None) -> Json | None:
        """Slack reads the answer only to a form, which an empty one closes."""
        payload = _payload(callback)
        if not (reply and payload and payload.type == "view_submission") or reply.outcome == "done":
            return None
        return {"response_action": "errors", "errors": {_COMMENT: reply.text}}

    async def close(self) -> None:
        await self._http.aclose()

    async def _own_workspace(self) -> str:
        self._workspace = self._workspace or _given((await self._call("auth.test")).team_id)
        return self._workspace

    async def _open(self, workspace: str, user: str) -> Contact:
        opened = await self._call("conversations.open", users=user)
        return Contact(workspace, user, _given(opened.conversation))

    async def _post(self, card: Card, to: Contact) -> Sent:
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        message = _message(card) | quiet
        posted = await self._call("chat.postMessage", channel=to.conversation, **message)
        return Sent(posted.ts and f"{to.conversation}/{posted.ts}", contact=to)

    async def _call(self, method: str, **arguments: Any) -> _Result:
        if (wait := self._paused_until.get(method, 0) - time.monotonic()) > 0:
            raise Failed(Retry("slack_ratelimited", timedelta(seconds=wait), throttled=True))
        body: Json = {"data" if method == "users.lookupByEmail" else "json": arguments}
        try:
            response = await self._http.post(f"/api/{method}", **body)
        except (httpx.HTTPError, AddressError) as error:
            raise Failed(http.unreachable("slack", error)) from None
        try:
            result = _Result.model_validate_json(response.content)
        except ValidationError:
            result = _Result.model_validate({"ok": False})
        if result.ok:
            return result
        if result.error in _THROTTLED or response.status_code == 429:
            after, to_one = retry_after(response.headers), method == "chat.postMessage"
            if after and not to_one:
                self._paused_until[method] = time.monotonic() + after.total_seconds()
            raise Failed(Retry("slack_ratelimited", after, throttled=True, of_recipient=to_one))
        if not re.fullmatch(r"[a-z_]{1,60}", result.error):
            raise Failed(http.by_status("slack", response.status_code, response.headers))
        kind = Permanent if result.error in _PERMANENT else Retry
        raise Failed((Misconfigured if result.error in _ACCOUNT else kind)(f"slack_{result.error}"))


def _given(value: str | None) -> str:
    if value is None:
        raise Failed(Retry("slack_answer_incomplete"))
    return value


def _payload(callback: Callback) -> _Payload | None:
    given = parse_qs(callback.body.decode(), max_num_fields=100).get("payload")
    return _Payload.model_validate_json(given[0]) if given else None


def _message(card: Card) -> Json:
    """No block is mrkdwn, which has no escape for `*`, `_` or a bare address."""
    blocks: list[Json] = []
    if card.title.strip():
        blocks.append({"type": "header", "text": _plain(card.title, 150)})
    if card.text.strip():
        blocks.append({"type": "section", "text": _plain(card.text, 3000)})
    if card.fields:
        fields = [_plain(f"{label}:\n{value}", 2000) for label, value in card.fields]
        blocks.append({"type": "section", "fields": fields})
    if card.note:
        blocks.append({"type": "context", "elements": [_plain(card.note, 2000)]})
    if buttons := [_button(one, card.ticket) for one in card.actions if len(one.url or "") <= 3000]:
        blocks.append({"type": "actions", "elements": buttons})
    # For notifications. Slack does look for mentions and links here.
    text = " ".join(filter(None, (card.title, card.note))) or card.text
    text = cut(text, 500).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"text": text, "blocks": blocks, "parse": "none", "link_names": False}


def _button(action: Action, ticket: str) -> Json:
    button = {"type": "button", "action_id": action.key, "text": _plain(action.label, 75)}
    style = {"style": _STYLES[action.tone]} if action.tone else {}
    return button | style | ({"url": action.url} if action.url else {"value": ticket})


def _form(click: Click, action: Action) -> Json:
    assert action.prompt
    pressed = _Pressed(action=action.key, ticket=click.ticket, reference=click.reference)
    box = {"type": "plain_text_input", "action_id": _COMMENT, "multiline": True, "max_length": 3000}
    label = _plain(action.prompt.label, 2000)
    return {
        "type": "modal",
        "title": _plain(action.label, 24),
        "submit": _plain(action.label, 24),
        "close": _plain(action.prompt.cancel, 24),
        "private_metadata": pressed.model_dump_json(),
        "blocks": [{"type": "input", "block_id": _COMMENT, "label": label, "element": box}],
    }


def _plain(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": cut(text, limit), "emoji": False}
