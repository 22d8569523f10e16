"""Direct messages through a tenant's own bot, and the clicks on them."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ntf.channels.cards import Card, Contact
from ntf.channels.chat import ChatProvider, Click, Failed, Manifest, Reply
from ntf.channels.provider import Answer, Callback, Channel, Permanent, Sent, Traits
from ntf.channels.providers import http
from ntf.channels.providers.oauth import Tokens
from ntf.channels.providers.teams import activities, cards, package
from ntf.channels.providers.teams.activities import Id
from ntf.channels.providers.teams.apis import NO_CONVERSATION, NOT_INSTALLED, Api
from ntf.channels.providers.teams.cards import Json
from ntf.channels.providers.teams.signatures import Signatures
from ntf.net.addresses import AddressGuard
from ntf.phrases import Phrase

_LOGIN = "https://login.microsoftonline.com"
_KEYS = "https://login.botframework.com"
_GRAPH = "https://graph.microsoft.com"
# It serves every region. So the `serviceUrl` of a callback is never called, and gets no token.
_SERVICE = "https://smba.trafficmanager.net/teams"


def _guid(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("an ID has 32 letters and digits, in five groups") from None


Guid = Annotated[str, Field(max_length=50), AfterValidator(_guid)]


class TeamsSettings(http.HttpSettings):
    model_config = ConfigDict(json_schema_extra={"advanced": ["endpoint_url"]})

    tenant_id: Guid = Field(
        title="Directory (tenant) ID",
        description="From the app registration's overview in Microsoft Entra",
    )
    client_id: Guid = Field(title="Application (client) ID")
    client_secret: http.Token = Field(description="The secret's value, not its ID")


class _Identified(BaseModel):
    id: Id


class _Found(BaseModel):
    value: list[_Identified]


class _Done(BaseModel):
    id: Id | None = None


class TeamsProvider(ChatProvider[TeamsSettings]):
    channel = Channel("TEAMS")
    traits = Traits("Teams")
    label = "Microsoft Teams"
    settings_model = TeamsSettings
    deadline_seconds = 5
    setup_steps = (
        Phrase(
            "In the Azure portal, create a single-tenant Azure Bot. Give it the address below as "
            "its messaging endpoint, and add Microsoft Teams to its channels."
        ),
        Phrase(
            "In the bot's app registration, create a client secret. Add Microsoft Graph's "
            "application permission User.ReadBasic.All, and grant admin consent."
        ),
        Phrase("Add Microsoft Teams on this page, with the two IDs and the secret."),
        Phrase(
            "Download the app package, which then appears here. Upload it in the Teams admin "
            "centre, and install it for everyone with a setup policy."
        ),
        Phrase("Send yourself a test. People are found by the e-mail address in their profile."),
        Phrase("Turn the channel on."),
    )

    def __init__(self, settings: TeamsSettings, guard: AddressGuard) -> None:
        super().__init__(settings, guard)
        self._service = self._api("teams", _SERVICE, "https://api.botframework.com/.default")
        self._graph = self._api("teams_directory", _GRAPH, f"{_GRAPH}/.default")
        self._signatures = Signatures(http.client(settings, _KEYS, guard), settings.client_id)

    @classmethod
    def manifest(cls, callback_url: str, settings: TeamsSettings | None) -> Manifest | None:
        return package.build(settings.client_id, callback_url) if settings else None

    async def post(self, card: Card, address: str, contacts: Sequence[Contact]) -> Answer:
        known = next((one for one in contacts if one.workspace == self.settings.tenant_id), None)
        try:
            if known:
                try:
                    return Sent(await self._post(card, known.conversation), contact=known)
                except Failed as failed:  # They may have a new account under the same address.
                    if failed.answer not in (NO_CONVERSATION, NOT_INSTALLED):
                        raise
            contact = await self._open(await self._look_up(address))
            return Sent(await self._post(card, contact.conversation), contact=contact)
        except Failed as failed:
            return failed.answer

    async def update(self, reference: str, card: Card) -> Answer:
        conversation, _, activity = reference.rpartition("/")
        path = f"{_activities_of(conversation)}/{quote(activity, safe='')}"
        try:
            await self._service.call(_Done, "PUT", path, json=cards.message(card))
        except Failed as failed:
            return failed.answer
        return Sent(reference)

    async def tell(self, click: Click, text: str) -> Answer:
        try:
            return Sent(await self._post(Card("", text), click.handle))
        except Failed as failed:
            return failed.answer

    async def verify(self, callback: Callback) -> None:
        claims = await self._signatures.claims(callback.headers.get("authorization", ""))
        activities.check(callback, claims.get("serviceurl"), self.settings.tenant_id)

    @classmethod
    def read(cls, callback: Callback) -> Click | None:
        return activities.click(callback)

    @classmethod
    def response(cls, callback: Callback, reply: Reply | None) -> Json | None:
        return activities.response(callback, reply)

    async def close(self) -> None:
        for client in (self._service, self._graph, self._signatures):
            await client.close()

    def _api(self, name: str, url: str, scope: str) -> Api:
        settings = self.settings
        grant = {
            "grant_type": "client_credentials",
            "client_id": settings.client_id,
            "client_secret": settings.client_secret.get_secret_value(),
            "scope": scope,
        }
        login = f"{settings.endpoint_url or _LOGIN}/{settings.tenant_id}/oauth2/v2.0/token"
        tokens = Tokens(login, lambda: grant, self.guard)
        return Api(name, http.client(settings, url, self.guard), tokens)

    async def _look_up(self, address: str) -> str:
        """A bot can open a conversation by a person's Entra id, but not by their address."""
        quoted = "'{}'".format(address.replace("'", "''"))
        query = {"$filter": f"mail eq {quoted} or userPrincipalName eq {quoted}", "$select": "id"}
        found = (await self._graph.call(_Found, "GET", "/v1.0/users", params=query)).value
        if len(found) != 1:
            raise Failed(Permanent("teams_address_shared" if found else "teams_user_not_found"))
        return found[0].id

    async def _open(self, user: str) -> Contact:
        directory = self.settings.tenant_id
        wanted = {
            "bot": {"id": f"28:{self.settings.client_id}"},
            "members": [{"id": user}],
            "tenantId": directory,
            "channelData": {"tenant": {"id": directory}},
        }
        opened = await self._service.call(_Identified, "POST", "/v3/conversations", json=wanted)
        return Contact(directory, user, opened.id)

    async def _post(self, card: Card, conversation: str) -> str | None:
        path = _activities_of(conversation)
        posted = await self._service.call(_Done, "POST", path, json=cards.message(card))
        return posted.id and f"{conversation}/{posted.id}"


def _activities_of(conversation: str) -> str:
    return f"/v3/conversations/{quote(conversation, safe='')}/activities"
