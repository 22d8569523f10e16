"""A tenant's settings as they are stored now. `tx.settings` is from when the transaction began."""

import sqlalchemy as sa

from ntf.db.base import tenants
from ntf.db.engine import Tx, parse_settings
from ntf.tenant_settings import TenantSettings

_FIRST_CHANNELS = ("IN_APP", "EMAIL", "PUSH", "SMS", "WHATSAPP")
_STORED = sa.select(sa.cast(tenants.c.settings, sa.Text), tenants.c.later_channels)


async def stored_settings(tx: Tx, *, lock: bool = False) -> TenantSettings:
    document, later_channels = await tx.one(_STORED.with_for_update() if lock else _STORED)
    return parse_settings(document, *later_channels)


async def save_settings(tx: Tx, settings: TenantSettings) -> None:
    """The first release fails every command of a tenant whose settings name a later channel."""
    first = tuple(name for name in settings.channels_enabled if name in _FIRST_CHANNELS)
    later = [name for name in settings.channels_enabled if name not in first]
    document = settings.model_copy(update={"channels_enabled": first})
    differences = document.model_dump(mode="json", exclude_defaults=True)
    await tx.execute(tenants.update().values(settings=differences, later_channels=later))
