"""The devices on which a person takes push notifications."""

from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access.permissions import Caller
from ntf.channels.models import Device, DeviceInput
from ntf.channels.tables import devices
from ntf.db import Tx
from ntf.errors import NotFound
from ntf.ids import new_id

MOST_DEVICES = 20


async def register_device(tx: Tx, caller: Caller, device: DeviceInput) -> Device:
    """Apps call this at each start. A token moves to whoever last signed in on its device."""
    person = caller.require_person()
    latest = device.model_dump() | {"person_id": person, "registered_at": tx.now}
    row = await tx.one(
        insert(devices)
        .values(id=new_id(), **latest)
        .on_conflict_do_update(index_elements=["tenant", "token"], set_=latest)
        .returning(devices)
    )
    # Each reinstall leaves a token behind, so the longest unseen make room.
    surplus = _newest_first(person).with_only_columns(devices.c.id).offset(MOST_DEVICES)
    await tx.execute(devices.delete().where(devices.c.id.in_(surplus)))
    return Device(**row._mapping)


async def list_devices(tx: Tx, caller: Caller) -> list[Device]:
    return [Device(**row._mapping) for row in await tx.all(_newest_first(caller.require_person()))]


async def remove_device(tx: Tx, caller: Caller, id: UUID) -> None:
    theirs = (devices.c.id == id) & (devices.c.person_id == caller.require_person())
    if not (await tx.execute(devices.delete().where(theirs))).rowcount:
        raise NotFound("You have no such device.")


def _newest_first(person: str) -> sa.Select[*tuple[object, ...]]:
    theirs = sa.select(devices).where(devices.c.person_id == person)
    return theirs.order_by(devices.c.registered_at.desc())
