"""Forgetting: what has outlived its use, and what is known of a person who is erased."""

from datetime import timedelta

import sqlalchemy as sa

from ntf.channels.provider import CALLBACK_LIFETIME
from ntf.channels.recipients.suppressions import spelling
from ntf.channels.tables import awaited_receipts, devices, message_reports, phones, suppressions
from ntf.db import Tx
from ntf.directory.tables import people
from ntf.runtime import Runtime


async def prune(runtime: Runtime, tenant: str) -> int:
    async with runtime.db.tenant(tenant) as tx:
        # A day more, in case the provider's clock is ahead of ours.
        unrepeatable = message_reports.c.at < tx.now - CALLBACK_LIFETIME - timedelta(days=1)
        reports = await tx.execute(message_reports.delete().where(unrepeatable))
        lapsed = await tx.execute(suppressions.delete().where(suppressions.c.expires_at < tx.now))
    return reports.rowcount + lapsed.rowcount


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
