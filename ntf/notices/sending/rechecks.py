"""What sending asks again at the last moment, since a delivery may have waited for hours."""

from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.notices.models import stored_preferences
from ntf.notices.types import catalog

_STANDING = sa.text("""
    SELECT n.id, n.type, n.withdrawn_reason, n.expires_at,
        (SELECT status FROM ntf.people WHERE id = n.recipient) AS person_status,
        (SELECT preferences::text FROM ntf.notice_preferences WHERE person_id = n.recipient)
    FROM ntf.notices n WHERE n.id = ANY(:ids)
""")
_SHOW = sa.text("""
    UPDATE ntf.notices
    SET in_app = true,
        explanation = explanation || '[{"channel": "IN_APP", "reason": "fallback"}]'
    WHERE id = ANY(:ids) AND NOT in_app
""")


async def objections(
    tx: Tx, sends: Collection[tuple[UUID, Channel]]
) -> dict[tuple[UUID, Channel], str]:
    """For each notice and channel that must no longer be sent, the reason. Two statements."""
    if not sends:
        return {}
    rows = {row.id: row for row in await tx.all(_STANDING, {"ids": [id for id, _ in sends]})}
    entries = await catalog.load(tx, {row.type for row in rows.values()})
    found = {}
    for notice_id, channel in sends:
        row = rows.get(notice_id)
        if row is None or row.type not in entries:
            found[notice_id, channel] = "notice_deleted"
        elif reason := _objection(tx, row, entries[row.type], Channel(channel)):
            found[notice_id, channel] = reason
    return found


def _objection(tx: Tx, notice: Row, entry: catalog.Entry, channel: Channel) -> str | None:
    if notice.withdrawn_reason:
        return str(notice.withdrawn_reason)
    if notice.expires_at <= tx.now:
        return "expired"
    if entry.stopped:
        return entry.stopped
    if notice.person_status != "ACTIVE":
        return "person_not_active"
    if channel not in tx.settings.channels_enabled:
        return "channel_disabled"
    wanted, reason = stored_preferences(notice.preferences).choice(entry.type, channel)
    return None if wanted else reason


async def show_in_app(tx: Tx, notice_ids: Collection[UUID]) -> None:
    """After a final failure, puts notices in the centre even if in-app was turned off."""
    if notice_ids:
        await tx.execute(_SHOW, {"ids": list(notice_ids)})
