"""Wording as one tenant's people read it: their names, languages and zones. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ntf.approvals.setup.module_pages import ModulePage
from ntf.channels.provider import Channel
from ntf.notices.models import NoticeRequest, Preferences
from ntf.notices.planning.admission import Person
from ntf.notices.rendering import links, wording
from ntf.notices.rendering.sandbox import Reader
from ntf.notices.rendering.wording import Named, Rendered
from ntf.notices.sending.phrases import phrases
from ntf.notices.types.catalog import Entry
from ntf.notices.types.definitions import SHIPPED_PREFIX, Category, NoticeType, normal_locale
from ntf.tenant_settings import TenantSettings

# Who reads a notice that has no recipient.
NOBODY = Person("", "", "ACTIVE", None, None, Preferences())


@dataclass(frozen=True, slots=True)
class Renderer:
    """What rendering needs to know, beyond a request and its type."""

    tenant: Named
    settings: TenantSettings
    base_url: str
    people: Mapping[str, Person]
    pages: Mapping[str, ModulePage]  # By request type.

    def values(
        self, request: NoticeRequest, type: NoticeType, mentions: list[str]
    ) -> dict[str, Any]:
        values = wording.values_for(
            type,
            request.data,
            names={id: self.people[id].name for id in mentions if id in self.people},
            tenant=self.tenant,
            actor=request.actor,
            base_url=self.base_url,
        )
        # An alert leads to its repair, which is in the console, and is withdrawn by that link.
        if type.category == Category.SYSTEM:
            return values
        hosted = links.in_host(self.settings, type.destination, request.data)
        return values | {"link": hosted or values["link"]}

    def person(self, id: str | None) -> Person:
        return self.people.get(id or "", NOBODY)

    def render(
        self, entry: Entry, values: dict[str, Any], person: Person, channels: list[Channel]
    ) -> Rendered:
        zone = person.timezone or self.settings.timezone
        reader = Reader(normal_locale(person.locale or "en"), zone, self.settings.currency)
        values = values | {"recipient": Named(id=person.id, name=person.name)}
        return wording.render(entry.type, entry.overrides, values, reader, channels)

    def shown(self, type: NoticeType, values: dict[str, Any], rendered: Rendered) -> dict[str, Any]:
        """The columns of a notice that its reader sees."""
        text = rendered.texts[Channel.IN_APP]
        actions = [
            {
                "key": action.key,
                "label": rendered.labels.get(action.key, action.label),
                "url": action.url and wording.address(action.url, values, self.base_url),
                "operation": action.operation,
                "roles": action.roles,
            }
            for action in type.actions
        ]
        if type.key.startswith(SHIPPED_PREFIX):
            actions += self._to_module(values, rendered.locale)
        words = {"title": text.title, "body": text.body, "locale": rendered.locale}
        return words | {"link": values["link"], "actions": actions}

    def _to_module(self, values: dict[str, Any], locale: str) -> list[dict[str, Any]]:
        page = self.pages.get(values["data"].get("request_type"))
        url = page.of(values["data"].get("subject")) if page else None
        if page is None or url in (None, values["link"]):
            return []
        label = phrases(locale)["open_in"].format(module=page.module)
        return [{"key": "module", "label": label, "url": url, "operation": None, "roles": []}]
