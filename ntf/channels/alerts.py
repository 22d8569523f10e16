"""Tells admins that a channel needs them: once, however many messages meet the same trouble."""

from datetime import datetime, timedelta

from sqlalchemy.dialects.postgresql import insert

from ntf.channels.provider import Channel
from ntf.channels.tables import channel_alerts
from ntf.db import Tx
from ntf.outbox.entries import emit

REPEAT_AFTER = timedelta(hours=24)
WHOLE_CHANNEL = ""  # In place of an account's name.
_ANY_TENANT = "*"  # Likewise, for the system tenant's view of a channel.


async def misconfigured(
    tx: Tx, channel: Channel, account: str, reason: str, *, shared: bool
) -> None:
    if await _is_news(tx, channel, account, reason, since=tx.now - REPEAT_AFTER):
        data = {"channel": channel, "provider": account, "reason": reason, "default": shared}
        await emit(tx, "ntf.channel.misconfigured", data)


async def cap_reached(tx: Tx, channel: Channel, cap: int, month_began: datetime) -> None:
    if await _is_news(tx, channel, WHOLE_CHANNEL, "monthly_cap_reached", since=month_began):
        await emit(tx, "ntf.channel.cap_reached", {"channel": channel, "cap": cap})


async def failing(tx: Tx, channel: Channel, reason: str, failures: int, attempts: int) -> None:
    if await _is_news(tx, channel, _ANY_TENANT, reason, since=tx.now - REPEAT_AFTER):
        data = {"channel": channel, "reason": reason, "failures": failures, "attempts": attempts}
        await emit(tx, "ntf.channel.failing", data)


async def _is_news(tx: Tx, channel: Channel, account: str, reason: str, since: datetime) -> bool:
    latest = {"reason": reason, "at": tx.now}
    noted = (
        insert(channel_alerts)
        .values(channel=channel, account=account, **latest)
        .on_conflict_do_update(
            constraint=channel_alerts.primary_key, set_=latest, where=channel_alerts.c.at < since
        )
    )
    return await tx.first(noted.returning(channel_alerts.c.at)) is not None
