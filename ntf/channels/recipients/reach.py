"""Where people can be reached on each channel, or why they cannot."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

import sqlalchemy as sa

from ntf.channels import registry
from ntf.channels.accounts import usage
from ntf.channels.accounts.lookup import Accounts, Setup
from ntf.channels.provider import Channel
from ntf.channels.recipients import suppressions
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.runtime import Runtime


class Unreachable(StrEnum):
    NOT_SET_UP = "channel_not_set_up"
    CAP_REACHED = usage.CAP_REACHED
    NO_ADDRESS = "no_address"
    NO_DEVICE = "no_device"
    NOT_VERIFIED = "number_not_verified"
    NO_OPT_IN = "no_whatsapp_opt_in"
    SUPPRESSED = "suppressed"


@dataclass(frozen=True, slots=True)
class Reach:
    """Either addresses, of which only push has several, or the reason why there is none."""

    addresses: tuple[str, ...] = field(default=(), repr=False)
    reason: Unreachable | None = None


_CONTACTS = sa.text("""
    SELECT p.id, p.email, p.phone, n.verified_number, n.whatsapp_number,
           ARRAY(SELECT token FROM ntf.devices d WHERE :push AND d.person_id = p.id) AS tokens
    FROM ntf.people p LEFT JOIN ntf.phones n ON n.person_id = p.id
    WHERE p.id = ANY(:people)
""")


async def reach(
    runtime: Runtime, tx: Tx, people: Collection[str], channels: Collection[Channel]
) -> dict[tuple[str, Channel], Reach]:
    """For every person and every channel but in-app, in at most four queries."""
    outside = {Channel(channel) for channel in channels} - {Channel.IN_APP}
    if not people or not outside:
        return {}
    setups = await runtime.resource(Accounts).setups(tx)
    used = await usage.units_used(tx) if outside & usage.METERED else {}
    to_devices = {channel for channel in outside if registry.traits(channel).address == "device"}
    rows = await tx.all(_CONTACTS, {"people": list(people), "push": bool(to_devices)})
    contacts = {row.id: row for row in rows}
    found = {
        (person, channel): _reach(
            contacts.get(person), channel, setups.get(channel), used.get(channel, 0)
        )
        for person in people
        for channel in outside
    }
    # A dead device is removed, so push has nothing to suppress.
    wanted = {
        (person, channel): (channel, reached.addresses[0])
        for (person, channel), reached in found.items()
        if reached.addresses and channel not in to_devices
    }
    suppressed = await suppressions.among(tx, set(wanted.values()))
    stopped = [key for key, address in wanted.items() if address in suppressed]
    return found | dict.fromkeys(stopped, Reach(reason=Unreachable.SUPPRESSED))


def _reach(contact: Row | None, channel: Channel, setup: Setup | None, used: int) -> Reach:
    if not (setup and setup.routes):
        return Reach(reason=Unreachable.NOT_SET_UP)
    if contact is None:
        return Reach(reason=Unreachable.NO_ADDRESS)
    kind = registry.traits(channel).address
    known = contact.tokens if kind == "device" else [getattr(contact, kind)]
    addresses = tuple(a for a in known if a and any(route.accepts(a) for route in setup.routes))
    if not addresses:
        return Reach(reason=Unreachable.NO_DEVICE if kind == "device" else Unreachable.NO_ADDRESS)
    if channel == Channel.SMS and contact.verified_number != contact.phone:
        return Reach(reason=Unreachable.NOT_VERIFIED)
    if channel == Channel.WHATSAPP and contact.whatsapp_number != contact.phone:
        return Reach(reason=Unreachable.NO_OPT_IN)
    if setup.cap is not None and used >= setup.cap:
        return Reach(reason=Unreachable.CAP_REACHED)
    return Reach(addresses)
