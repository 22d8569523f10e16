"""The stored things that people edit, and how to hold one still from a check to a write."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller, Permission
from ntf.approvals import tables as approvals
from ntf.approvals.chains import Chain
from ntf.approvals.delegations import operations as delegations
from ntf.approvals.delegations.models import DelegationView
from ntf.approvals.models import InstanceView
from ntf.approvals.reading.instances import get_instance
from ntf.approvals.setup import request_types, versions
from ntf.channels.accounts import setup
from ntf.channels.models import ChannelView, Phone
from ntf.channels.provider import Channel
from ntf.channels.recipients import phones
from ntf.chat import setup as chat
from ntf.db import Tx
from ntf.db.base import tenants
from ntf.db.settings import stored_settings
from ntf.directory import people, profiles
from ntf.directory import tables as directory
from ntf.directory.fields import person_fields
from ntf.directory.fields.attributes import PersonField
from ntf.directory.hours import calendars
from ntf.directory.models import Person
from ntf.directory.names import Profile
from ntf.directory.scim import groups
from ntf.directory.scim import settings as scim
from ntf.directory.scim.mapping import ScimSettings
from ntf.directory.settings import get_settings
from ntf.directory.units import U, Units
from ntf.errors import NotFound
from ntf.notices import tables as notices
from ntf.notices.centre.preferences import get_preferences
from ntf.notices.intake import subscriptions
from ntf.notices.models import Preferences
from ntf.notices.types import catalog, overrides
from ntf.runtime import Runtime
from ntf.sign_in import providers
from ntf.sign_in import tables as sign_in
from ntf.tenant_settings import TenantSettings
from ntf.webhooks import endpoints
from ntf.webhooks.models import Endpoint

T = TypeVar("T")


@dataclass(frozen=True)
class Editable(Generic[T]):
    """`lock` is the name that its writers lock. `rows` stops those that take no named lock."""

    read: Callable[[Tx, Caller], Awaitable[T]]
    lock: str | None = None
    rows: sa.Select[Any] | None = None

    async def hold(self, tx: Tx, caller: Caller) -> T | None:
        """What is stored now, if anything. Nobody else can change it until `tx` ends."""
        # Whoever may not read it is refused before they queue for its lock.
        with suppress(NotFound):
            await self.read(tx, caller)
        if self.lock:
            await tx.lock(self.lock)
        if self.rows is not None:
            await tx.execute(self.rows.with_for_update(key_share=True))
        # The transaction read the settings when it began, which was before the wait.
        stored = await stored_settings(tx)
        try:
            return await self.read(replace(tx, settings=stored), caller)
        except NotFound:
            return None


_SETTINGS = sa.select(tenants.c.settings)


def _rows(column: sa.ColumnElement[Any], key: object) -> sa.Select[Any]:
    return sa.select(column).where(column == key)


def person(id: str) -> Editable[Person]:
    return Editable(lambda tx, caller: people.get_person(tx, caller, id), "directory.write")


def person_field(key: str) -> Editable[PersonField]:
    return Editable(partial(person_fields.get_field, key=key), "directory.write")


def scim_settings() -> Editable[ScimSettings]:
    return Editable(scim.get_settings, "directory.write")


def scim_group(id: str) -> Editable[groups.ScimGroup]:
    return Editable(partial(groups.get_group, id=id), "directory.write")


def profile() -> Editable[Profile]:
    return Editable(profiles.get_profile, "directory.write")


def unit(kind: Units[U], key: str) -> Editable[U]:
    return Editable(partial(kind.get, key=key), "directory.write")


def calendar(location: str) -> Editable[calendars.LocationCalendar]:
    read = partial(calendars.get_calendar, location=location)
    return Editable(read, "calendars", _rows(directory.calendars.c.location, location))


def settings() -> Editable[TenantSettings]:
    return Editable(get_settings, rows=_SETTINGS)


def sign_in_provider(runtime: Runtime) -> Editable[providers.Provider]:
    read = partial(providers.get_provider, runtime=runtime)
    return Editable(read, "sign-in provider", sa.select(sign_in.providers))


def preferences(caller: Caller) -> Editable[Preferences]:
    return Editable(get_preferences, f"preferences/{caller.person}")


def phone(caller: Caller) -> Editable[Phone]:
    return Editable(phones.get_phone, f"phone/{caller.person}")


def delegation(id: UUID) -> Editable[DelegationView]:
    read = partial(delegations.get_delegation, delegation_id=id)
    return Editable(read, "delegations", _rows(approvals.delegations.c.id, id))


def subscription(id: str) -> Editable[subscriptions.Subscription]:
    read = partial(subscriptions.get_subscription, id=id)
    return Editable(read, "subscriptions", _rows(sa.cast(notices.subscriptions.c.id, sa.Text), id))


def wording(type: str, locale: str) -> Editable[overrides.SavedOverride]:
    read = partial(overrides.get_override, type=type, locale=locale)
    return Editable(read, "wording", _rows(notices.notice_overrides.c.type, type))


def notice_type(key: str) -> Editable[catalog.TypeView]:
    return Editable(partial(catalog.get_type, key=key), f"notice-type/{key}")


def channels(runtime: Runtime) -> Editable[list[ChannelView]]:
    return Editable(partial(setup.list_channels, runtime), "channels", _SETTINGS)


def channel(runtime: Runtime, name: Channel) -> Editable[ChannelView]:
    return Editable(partial(setup.get_channel, runtime, channel=name), "channels", _SETTINGS)


def chat_fields() -> Editable[chat.ChatFields]:
    return Editable(chat.get_fields, chat.LOCK)


def endpoint(id: UUID) -> Editable[Endpoint]:
    """Not by its row, which a deletion must lock after the deliveries, as a sender does."""
    return Editable(partial(endpoints.get_endpoint, id=id), "webhook endpoints")


def instance(id: UUID) -> Editable[InstanceView]:
    """For the precondition of a move, which has taken the lock."""
    return Editable(partial(get_instance, instance_id=id))


def request_type(key: str) -> Editable[request_types.RequestType]:
    return _of_type(key, lambda tx, _: request_types.find(tx, key))


def workflow(key: str) -> Editable[versions.Workflow]:
    return _of_type(key, partial(versions.get_workflow, key=key))


def version(key: str, number: int) -> Editable[versions.Version]:
    return _of_type(key, partial(versions.get_version, key=key, number=number))


def chain(key: str, number: int | None) -> Editable[Chain]:
    """One version's chain, or else the one in force."""

    async def read(tx: Tx, caller: Caller) -> Chain:
        caller.require(Permission.WORKFLOW_MANAGE)
        return (await versions.chain_of(tx, key, number))[1]

    return _of_type(key, read)


def _of_type(key: str, read: Callable[[Tx, Caller], Awaitable[T]]) -> Editable[T]:
    return Editable(read, f"request type {key}", _rows(approvals.request_types.c.key, key))
