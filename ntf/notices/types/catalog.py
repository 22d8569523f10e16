"""Notice types: the shipped ones, the registered ones, and what a tenant has made of them."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.dialects.postgresql import insert

import definitions
from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.errors import Conflict, Forbidden, Invalid, NotFound
from ntf.formats.yaml_files import read_yaml
from ntf.notices.tables import disabled_notice_types, notice_types
from ntf.notices.types.definitions import SHIPPED_PREFIX, NoticeType, Wording
from ntf.notices.types.validation import check_type
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.tenant_settings import SYSTEM_TENANT
from ntf.values import suggest

SHIPPED = Path(definitions.__file__).parent / "notices"

_LOAD = sa.text("""
    SELECT 'type' AS kind, key, NULL AS locale, definition::text AS document
        FROM ntf.notice_types WHERE key = ANY(:keys)
    UNION ALL SELECT 'override', type, locale, wording::text
        FROM ntf.notice_overrides WHERE type = ANY(:keys)
    UNION ALL SELECT 'disabled', type, NULL, NULL
        FROM ntf.disabled_notice_types WHERE type = ANY(:keys)
""")

# Keyed by the stored text, so no process ever works from a stale copy.
_parse_type = lru_cache(maxsize=512)(NoticeType.model_validate_json)
_parse_wording = lru_cache(maxsize=1024)(Wording.model_validate_json)


class TypeView(BaseModel):
    key: str
    shipped: bool
    enabled: bool  # in the caller's tenant
    overridden_locales: list[str]
    definition: NoticeType


@dataclass(slots=True)
class Entry:
    """A type as one tenant has it."""

    type: NoticeType
    enabled: bool = True
    overrides: dict[str, Wording] = field(default_factory=dict)

    @property
    def stopped(self) -> str | None:
        """Why nothing of this type is sent, if that is so."""
        if self.type.status == "RETIRED":
            return "type_retired"
        return None if self.enabled else "type_disabled"

    def view(self) -> TypeView:
        return TypeView(
            key=self.type.key,
            shipped=self.type.key in shipped_types(),
            enabled=self.enabled,
            overridden_locales=sorted(self.overrides),
            definition=self.type,
        )


@cache
def shipped_types() -> Mapping[str, NoticeType]:
    return {type.key: type for path in SHIPPED.glob("types/*.yaml") for type in read_types(path)}


def read_types(path: Path) -> list[NoticeType]:
    """Each document of the file is a type, or a list of them."""
    found = [one for read in read_yaml(path) for one in (read if type(read) is list else [read])]
    types: dict[str, NoticeType] = {}
    for number, document in enumerate(found, start=1):
        try:
            declared = NoticeType.parse(document)
        except Invalid as error:
            raise Invalid(
                Phrase(
                    "%(path)s, type %(number)s: %(message)s",
                    path=path,
                    number=number,
                    message=error.message,
                )
            ) from None
        if types.setdefault(declared.key, declared) is not declared:
            raise Invalid(Phrase("%(path)s declares %(key)s twice.", path=path, key=declared.key))
    if not types:
        raise Invalid(Phrase("%(path)s declares no notice type.", path=path))
    return list(types.values())


async def load(tx: Tx, keys: Collection[str]) -> dict[str, Entry]:
    """Those of `keys` that exist, in one statement."""
    shipped = shipped_types()
    entries = {key: Entry(shipped[key]) for key in keys if key in shipped}
    rows = await tx.all(_LOAD, {"keys": list(keys)}) if keys else []
    entries |= {row.key: Entry(_parse_type(row.document)) for row in rows if row.kind == "type"}
    for row in rows:
        if row.kind == "override" and row.key in entries:
            entries[row.key].overrides[row.locale] = _parse_wording(row.document)
        elif row.kind == "disabled" and row.key in entries:
            entries[row.key].enabled = False
    return entries


async def all_keys(tx: Tx) -> list[str]:
    return sorted([*shipped_types(), *await tx.scalars(sa.select(notice_types.c.key))])


async def unknown(tx: Tx, key: str) -> Phrase:
    hint = suggest(key, await all_keys(tx))
    return Phrase("there is no notice type %(name)r%(hint)s", name=key[:100], hint=hint)


async def find(tx: Tx, key: str, field: str | None = None) -> Entry:
    """A key from a body's `field` is invalid when unknown; one from a path is not found."""
    if entry := (await load(tx, [key])).get(key):
        return entry
    message = await unknown(tx, key)
    if field:
        raise Invalid.field(field, message, code="unknown_type")
    raise NotFound(message.capitalised(), code="unknown_type")


async def get_type(tx: Tx, caller: Caller, key: str) -> TypeView:
    _require_reader(caller)
    return (await find(tx, key)).view()


async def list_types(tx: Tx, caller: Caller, paging: Paging) -> Page[TypeView]:
    _require_reader(caller)
    keys = [key for key in await all_keys(tx) if key > (paging.cursor or "")][: paging.limit + 1]
    entries = await load(tx, keys)
    return paging.page([entries[key].view() for key in keys], lambda view: view.key)


async def register(tx: Tx, caller: Caller, type: NoticeType) -> TypeView:
    """Creates or replaces a type, for all tenants."""
    await _begin_change(tx, caller, type.key)
    # Fifty locales by ten examples take a while, and other requests share this event loop.
    await asyncio.to_thread(check_type, type)
    if before := (await load(tx, [type.key])).get(type.key):
        for name in ("application", "category", "preference_mode"):
            if (fixed := getattr(before.type, name)) != getattr(type, name):
                raise Conflict(
                    Phrase(
                        "The %(name)s of %(key)s is %(fixed)s for good, since people's "
                        "preferences rest on it. Declare a type with a new key, and retire "
                        "this one.",
                        name=name,
                        key=type.key,
                        fixed=fixed,
                    ),
                    code="notice_type_fixed",
                    field=name,
                )
        if before.type == type:
            return before.view()
    return await _save(tx, caller, type, "notice_type.registered")


async def retire(tx: Tx, caller: Caller, key: str) -> TypeView:
    """Its notices and history stay. Its queued sends fail their last check, in every tenant."""
    await _begin_change(tx, caller, key)
    type = (await find(tx, key)).type.model_copy(update={"status": "RETIRED"})
    return await _save(tx, caller, type, "notice_type.retired")


async def set_enabled(tx: Tx, caller: Caller, key: str, enabled: bool) -> TypeView:
    caller.require(Permission.TENANT_MANAGE)
    entry = await find(tx, key)
    if enabled:
        await tx.execute(disabled_notice_types.delete().where(disabled_notice_types.c.type == key))
    elif entry.type.mandatory:
        raise Conflict(
            Phrase("%(key)s is mandatory, so it cannot be disabled.", key=key),
            code="type_mandatory",
        )
    else:
        await tx.execute(insert(disabled_notice_types).values(type=key).on_conflict_do_nothing())
    await audit.record(tx, caller, f"notice_type.{'enabled' if enabled else 'disabled'}", key)
    entry.enabled = enabled
    return entry.view()


def _require_reader(caller: Caller) -> None:
    if not caller.can(Permission.NOTIFY):
        caller.require(Permission.TENANT_MANAGE)


async def _begin_change(tx: Tx, caller: Caller, key: str) -> None:
    if tx.tenant != SYSTEM_TENANT:
        raise Forbidden(
            "Notice types are shared by all tenants, so only a service of the system tenant "
            "declares them.",
            code="system_tenant_required",
        )
    caller.require(Permission.NOTIFY)
    if key.startswith(SHIPPED_PREFIX):
        raise Invalid.field(
            "key", Phrase("keys that begin with %(name)r are NTF's own", name=SHIPPED_PREFIX)
        )
    await tx.lock(f"notice-type/{key}")


async def _save(tx: Tx, caller: Caller, type: NoticeType, action: str) -> TypeView:
    row = {"definition": type.model_dump(mode="json"), "updated_at": tx.now}
    upsert = insert(notice_types).values(key=type.key, **row)
    await tx.execute(upsert.on_conflict_do_update(index_elements=["key"], set_=row))
    await audit.record(tx, caller, action, type.key, release=type.release)
    return (await find(tx, type.key)).view()
