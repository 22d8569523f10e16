"""Reading and changing a tenant's settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from ntf.access import audit
from ntf.access.permissions import OWNER, Caller, Permission
from ntf.channels import registry
from ntf.db import Tx
from ntf.db.settings import save_settings, stored_settings
from ntf.directory.changes import announce_change, announce_contact, announce_timing
from ntf.errors import Forbidden, Invalid
from ntf.tenant_settings import SECOND_ADMIN, TenantSettings

_NAMES = {field: info.alias or field for field, info in TenantSettings.model_fields.items()}
_ROUTING = ("timezone", "fallback_approver_role", "delegation.")
_TIMING = ("timezone", "quiet_hours", "digest.")
# Whoever chooses the identity provider can sign in as anyone.
_OWNERS_ONLY = "sign_in"


async def get_settings(tx: Tx, caller: Caller) -> TenantSettings:
    caller.require(Permission.TENANT_MANAGE)
    return tx.settings


async def patch_settings(tx: Tx, caller: Caller, patch: Mapping[str, Any]) -> TenantSettings:
    """Takes `{"digest.hour": 8}` or `{"digest": {"hour": 8}}`. Others stay as they were."""
    caller.require(Permission.TENANT_MANAGE)
    stored = await stored_settings(tx, lock=True)
    before = stored.model_dump(mode="json")
    wanted: dict[str, Any] = {}
    for name, value in _dotted(patch):
        if name in wanted:
            raise Invalid.field(name, "is given twice")
        both_objects = isinstance(value, dict) and isinstance(before.get(name), dict)
        wanted[name] = before[name] | value if both_objects else value
    settings = TenantSettings.parse(before | wanted)
    added = {*settings.channels_enabled} - {*before["channels.enabled"]}
    registry.check_known("channels.enabled", added)
    after = settings.model_dump(mode="json")
    changed = {name: value for name, value in after.items() if value != before[name]}
    if not changed:
        return settings
    if any(name.startswith(_OWNERS_ONLY) for name in changed) and not caller.holds(OWNER):
        raise Forbidden("Only an owner can change how people sign in.", code="owner_required")
    if SECOND_ADMIN in changed:
        caller.require_seconded(stored)
    await save_settings(tx, settings)
    details = {name: {"from": before[name], "to": value} for name, value in changed.items()}
    await audit.record_each(tx, caller, "settings.changed", details)
    if any(name.startswith(_ROUTING) for name in changed):
        await announce_change(tx)
    if any(name.startswith(_TIMING) for name in changed):
        await announce_timing(tx)
    if "channels.enabled" in changed:
        await announce_contact(tx)
    return await stored_settings(tx)


def _dotted(patch: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in patch.items():
        name = prefix + key
        if isinstance(value, dict) and any(n.startswith(f"{name}.") for n in _NAMES.values()):
            yield from _dotted(value, f"{name}.")
        else:
            yield _NAMES.get(name, name), value
