"""What a tenant has sent this month on the channels that cost money."""

from dataclasses import dataclass
from datetime import date, datetime, time

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.channels.accounts import alerts
from ntf.channels.provider import Channel, Message
from ntf.channels.segments import count_segments
from ntf.channels.tables import channel_usage
from ntf.db import Tx

METERED = frozenset({Channel.SMS, Channel.WHATSAPP})
CAP_REACHED = "monthly_cap_reached"


@dataclass(frozen=True, slots=True)
class Charge:
    month: date
    channel: Channel
    units: int  # The segments of an SMS; 1 for a WhatsApp message.


def this_month(tx: Tx) -> date:
    return tx.now.astimezone(tx.settings.zone).date().replace(day=1)


def lower_cap(*caps: int | None) -> int | None:
    return min((cap for cap in caps if cap is not None), default=None)


async def units_used(tx: Tx) -> dict[str, int]:
    rows = await tx.all(sa.select(channel_usage).where(channel_usage.c.month == this_month(tx)))
    return {row.channel: row.units for row in rows}


async def charge(tx: Tx, channel: Channel, message: Message, cap: int | None) -> Charge | None:
    """Counts the message, unless that would pass the cap."""
    units = count_segments(message.body) if channel == Channel.SMS else 1
    charged = Charge(this_month(tx), channel, units)
    total = await _add(tx, charged, +1)
    if cap is None or total < cap:
        return charged
    await alerts.cap_reached(
        tx, channel, cap, datetime.combine(charged.month, time(), tx.settings.zone)
    )
    if total == cap:
        return charged
    await refund(tx, charged)
    return None


async def refund(tx: Tx, charged: Charge) -> None:
    await _add(tx, charged, -1)


async def _add(tx: Tx, charged: Charge, sign: int) -> int:
    units, row = sign * charged.units, channel_usage.c
    added = (
        insert(channel_usage)
        .values(month=charged.month, channel=charged.channel, messages=sign, units=units)
        .on_conflict_do_update(
            constraint=channel_usage.primary_key,
            set_={"messages": row.messages + sign, "units": row.units + units},
        )
    )
    return int(await tx.scalar(added.returning(row.units)))
