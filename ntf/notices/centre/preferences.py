"""Reading and changing one's own preferences."""

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.dialects.postgresql import insert

from ntf.access.permissions import Caller, Permission
from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.notices.models import Preferences
from ntf.notices.planning import holds
from ntf.notices.tables import notice_preferences
from ntf.notices.types import catalog
from ntf.notices.types.definitions import SHIPPED_PREFIX, Category
from ntf.paging import Page

_TIMING = ("digest", "digest_hour", "quiet_hours")


class ChannelChoice(BaseModel):
    enabled: bool
    reason: str
    locked: bool


class TypeChoices(BaseModel):
    """How one type reaches the caller now: a row of a preferences screen."""

    key: str
    label: str
    application: str
    category: Category
    mandatory: bool
    channels: dict[Channel, ChannelChoice]


async def get_preferences(tx: Tx, caller: Caller) -> Preferences:
    return await _read(tx, caller.require_person())


async def put_preferences(tx: Tx, caller: Caller, preferences: Preferences) -> Preferences:
    person = caller.require_person()
    for key in preferences.types.keys() - await catalog.all_keys(tx):
        raise Invalid.field(f"types.{key}", await catalog.unknown(tx, key), code="unknown_type")
    await tx.lock(f"preferences/{person}")
    before = await _read(tx, person)
    stored = _switches(before)
    for field, channels in _switches(preferences).items():
        registry.check_known(field, channels.keys() - stored.get(field, {}).keys())
    await _write(tx, person, preferences)
    if any(getattr(before, name) != getattr(preferences, name) for name in _TIMING):
        await holds.reschedule(tx, [person])
    return preferences


async def list_choices(tx: Tx, caller: Caller) -> Page[TypeChoices]:
    """Every type that can reach the caller, on the channels that the tenant uses."""
    preferences = await get_preferences(tx, caller)
    entries = await catalog.load(tx, await catalog.all_keys(tx))
    is_admin = caller.can(Permission.TENANT_MANAGE)
    items = []
    for key, entry in sorted(entries.items()):
        type = entry.type
        is_alert = key.startswith(SHIPPED_PREFIX) and type.category == Category.SYSTEM
        if entry.stopped or type.audience_kinds == ["SYSTEM"] or (is_alert and not is_admin):
            continue
        used = [channel for channel in type.supported if channel in tx.settings.channels_enabled]
        choices = {channel: preferences.choice(type, channel) for channel in used}
        items.append(
            TypeChoices(
                key=key,
                label=type.label or key,
                application=type.application,
                category=type.category,
                mandatory=type.mandatory,
                channels={
                    channel: ChannelChoice(enabled=on, reason=why, locked=why == "mandatory")
                    for channel, (on, why) in choices.items()
                },
            )
        )
    return Page(items=items)


async def opt_out(tx: Tx, person: str, type: str, channel: Channel) -> None:
    """Turns one channel off for one type, as an unsubscribe link does."""
    await tx.lock(f"preferences/{person}")
    before = await _read(tx, person)
    types = before.types | {type: before.types.get(type, {}) | {channel: False}}
    await _write(tx, person, before.model_copy(update={"types": types}))


def _switches(preferences: Preferences) -> dict[str, dict[Channel, bool]]:
    return (
        {"channels": preferences.channels}
        | {f"categories.{name}": each for name, each in preferences.categories.items()}
        | {f"types.{name}": each for name, each in preferences.types.items()}
    )


async def _read(tx: Tx, person: str) -> Preferences:
    own = notice_preferences.c.person_id == person
    stored = await tx.scalar(sa.select(notice_preferences.c.preferences).where(own))
    return Preferences.model_validate(stored or {})


async def _write(tx: Tx, person: str, preferences: Preferences) -> None:
    row = {"preferences": preferences.model_dump(mode="json")}
    upsert = insert(notice_preferences).values(person_id=person, **row)
    await tx.execute(
        upsert.on_conflict_do_update(constraint=notice_preferences.primary_key, set_=row)
    )
