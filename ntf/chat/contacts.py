"""Which account on a platform is which person."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.channels.cards import Contact
from ntf.channels.chat import Click
from ntf.channels.provider import Channel
from ntf.chat.tables import chat_contacts
from ntf.db import Tx
from ntf.directory.tables import people

_row = chat_contacts.c
_IN_FORCE = (
    sa.select(chat_contacts)
    .join(people, (people.c.id == _row.person_id) & (people.c.email == _row.address))
    .where(people.c.status == "ACTIVE")
)


async def of_people(tx: Tx, channel: Channel, ids: Collection[str]) -> dict[str, list[Contact]]:
    found = defaultdict(list)
    for row in await tx.all(_IN_FORCE.where(_row.channel == channel, _row.person_id.in_(ids))):
        found[row.person_id].append(Contact(row.workspace, row.user_id, row.conversation))
    return found


async def who_clicked(tx: Tx, channel: Channel, click: Click) -> dict[str, str]:
    """The person, with their e-mail address. More than one only if people share an address."""
    theirs = _row.channel == channel, _row.workspace == click.workspace, _row.user_id == click.user
    return {row.person_id: row.address for row in await tx.all(_IN_FORCE.where(*theirs))}


async def remember(tx: Tx, channel: Channel, person: str, address: str, contact: Contact) -> None:
    latest = {"address": address, "user_id": contact.user, "conversation": contact.conversation}
    await tx.execute(
        insert(chat_contacts)
        .values(person_id=person, channel=channel, workspace=contact.workspace, **latest)
        .on_conflict_do_update(constraint=chat_contacts.primary_key, set_=latest)
    )
