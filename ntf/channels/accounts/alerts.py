"""Tells admins that a channel needs them: once, however many messages meet the same trouble."""

from datetime import datetime, timedelta

from sqlalchemy.dialects.postgresql import insert

from ntf.channels.provider import Channel
from ntf.channels.tables import channel_alerts, failing_accounts
from ntf.db import Tx
from ntf.outbox.entries import emit

REPEAT_AFTER = timedelta(hours=24)
_RELAPSE_AFTER = timedelta(hours=1)  # For an account that has worked in between.
_WARN_AGAIN_AFTER = timedelta(days=7)
DOWN_AFTER = timedelta(minutes=5)
WHOLE_CHANNEL = ""  # In place of an account's name.
_ANY_TENANT = "*"  # Likewise, for the system tenant's view of a channel.


async def note_failure(
    tx: Tx, channel: Channel, account: str, reason: str, *, shared: bool
) -> datetime:
    """Shows the account as failing, and returns since when it has been."""
    latest = {"reason": reason, "at": tx.now}
    noted = (
        insert(failing_accounts)
        .values(channel=channel, account=account, shared=shared, since=tx.now, **latest)
        .on_conflict_do_update(constraint=failing_accounts.primary_key, set_=latest)
    )
    since: datetime = await tx.scalar(noted.returning(failing_accounts.c.since))
    return since


async def misconfigured(
    tx: Tx, channel: Channel, account: str, reason: str, *, shared: bool
) -> None:
    began = await note_failure(tx, channel, account, reason, shared=shared)
    if await _is_news(tx, channel, account, reason, since=_quiet_since(tx, began)):
        data = {"channel": channel, "provider": account, "reason": reason, "default": shared}
        await emit(tx, "ntf.channel.misconfigured", data)


async def down(
    tx: Tx, channel: Channel, account: str, reason: str, *, shared: bool, backup: bool
) -> None:
    """For a failure that may pass by itself: admins hear only if it lasts."""
    began = await note_failure(tx, channel, account, reason, shared=shared)
    if tx.now - began < DOWN_AFTER:
        return
    if await _is_news(tx, channel, f"{account}/down", reason, since=_quiet_since(tx, began)):
        data = {"channel": channel, "provider": account, "reason": reason, "default": shared}
        minutes = (tx.now - began) // timedelta(minutes=1)
        await emit(tx, "ntf.channel.account_down", data | {"minutes": minutes, "backup": backup})


async def warning(tx: Tx, channel: Channel, account: str, reason: str, *, shared: bool) -> None:
    since = tx.now - _WARN_AGAIN_AFTER
    if await _is_news(tx, channel, f"{account}/warning/{reason}", reason, since=since):
        data = {"channel": channel, "provider": account, "reason": reason, "default": shared}
        await emit(tx, "ntf.channel.warning", data)


async def cap_reached(tx: Tx, channel: Channel, cap: int, month_began: datetime) -> None:
    if await _is_news(tx, channel, WHOLE_CHANNEL, "monthly_cap_reached", since=month_began):
        await emit(tx, "ntf.channel.cap_reached", {"channel": channel, "cap": cap})


async def failing(tx: Tx, channel: Channel, reason: str, failures: int, attempts: int) -> None:
    if await _is_news(tx, channel, _ANY_TENANT, reason, since=tx.now - REPEAT_AFTER):
        data = {"channel": channel, "reason": reason, "failures": failures, "attempts": attempts}
        await emit(tx, "ntf.channel.failing", data)


def _quiet_since(tx: Tx, began: datetime) -> datetime:
    """An alert after this time still stands for the trouble that `began`."""
    return max(tx.now - REPEAT_AFTER, min(began, tx.now - _RELAPSE_AFTER))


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
