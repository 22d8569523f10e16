"""Which revision of a request a person last saw, so that they miss no change."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.approvals.models import InstanceView
from ntf.approvals.rules.state import Kind
from ntf.approvals.tables import revisions_seen
from ntf.db import Tx

_DONE_WHILE_LOOKING = (Kind.REVISED, Kind.APPROVED, Kind.REJECTED, Kind.SENT_BACK)


async def note_seen(tx: Tx, person: str, instance: InstanceView) -> None:
    # The first revision is what they are shown the changes from in any case.
    if instance.revision > 1:
        row = {"person_id": person, "instance_id": instance.id, "revision": instance.revision}
        await tx.execute(insert(revisions_seen).values(row).on_conflict_do_nothing())


async def last_seen(tx: Tx, person: str | None, instance: InstanceView) -> int:
    """The latest earlier revision that they opened, wrote or decided; failing that, the first."""
    if instance.revision == 1:
        return 1
    seen = revisions_seen.c
    theirs = (seen.person_id == person) & (seen.instance_id == instance.id)
    opened = await tx.scalars(sa.select(seen.revision).where(theirs))
    acted = [
        entry.revision
        for entry in instance.timeline
        if entry.actor == person and entry.kind in _DONE_WHILE_LOOKING and not entry.auto
    ]
    return max((number for number in (*opened, *acted) if number < instance.revision), default=1)
