"""Forgetting: what has outlived its use, and what is known of a person who is erased."""

from datetime import timedelta

import sqlalchemy as sa

from ntf.channels.provider import CALLBACK_LIFETIME
from ntf.channels.recipients.suppressions import spelling
from ntf.channels.tables import awaited_receipts, devices, message_reports, phones, suppressions
from ntf.db import Tx
from ntf.directory.tables import people
from ntf.runtime import Runtime
from ntf.sweeps import Sweep, sweep

# A day more, in case the provider's clock is ahead of ours.
_REPEATABLE_FOR = CALLBACK_LIFETIME + timedelta(days=1)
_SWEEPS = (
    Sweep(message_reports.c.reference, lambda at: message_reports.c.at < at.now - _REPEATABLE_FOR),
    Sweep(suppressions.c.id, lambda at: suppressions.c.expires_at < at.now),
)


async def prune(runtime: Runtime, tenant: str) -> int:
    return await sweep(runtime, tenant, *_SWEEPS)


async def erase_person(tx: Tx, person: str) -> None:
    """Call it while the directory still has their addresses."""
    contact = sa.select(people.c.email, people.c.phone).where(people.c.id == person)
    numbers = phones.c.verified_number, phones.c.whatsapp_number
    rows = [
        *await tx.all(contact),
        *await tx.all(phones.delete().where(phones.c.person_id == person).returning(*numbers)),
        *await tx.all(
            devices.delete().where(devices.c.person_id == person).returning(devices.c.token)
        ),
    ]
    addresses = [address for row in rows for address in row if address]
    await tx.execute(awaited_receipts.delete().where(awaited_receipts.c.address.in_(addresses)))
    listed = suppressions.c.address.in_([spelling(address) for address in addresses])
    await tx.execute(suppressions.delete().where(listed))
