"""Test messages, which show an admin whether each account of a channel works."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sa

from ntf.access import audit
from ntf.access.permissions import Caller, Permission
from ntf.channels import registry
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.accounts.setup import outside
from ntf.channels.models import TestMessage, TestResult
from ntf.channels.provider import TEST_MESSAGE, Channel, Message, Sent, WhatsAppTemplate
from ntf.channels.routes import Route
from ntf.channels.tables import channel_alerts, devices
from ntf.db import Tx
from ntf.directory.models import email_address, phone_number
from ntf.directory.tables import people
from ntf.errors import Conflict, Invalid
from ntf.ids import new_id
from ntf.phrases import Phrase
from ntf.runtime import Runtime


async def send_test(
    runtime: Runtime, caller: Caller, channel: Channel, test: TestMessage
) -> list[TestResult]:
    """Opens transactions of its own, so call it with none open."""
    caller.require(Permission.TENANT_MANAGE)
    async with runtime.db.tenant(caller.tenant) as tx:
        routes = await runtime.resource(Accounts).routes(tx, outside(channel))
        if not routes:
            raise Conflict(
                Phrase("%(channel)s is not set up.", channel=channel), code="channel_not_set_up"
            )
        routes = [route for route in routes if test.provider in (None, route.name)]
        if not routes:
            raise Invalid.field(
                "provider", Phrase("%(channel)s has no account of that name", channel=channel)
            )
        own = await _own_addresses(tx, caller, channel)
        sends = [
            (route, _message(tx, address, test, route))
            for route in routes
            for address in _addresses(channel, route, test.to, own)
        ]
        if not sends:
            raise Invalid.field(
                "to",
                Phrase(
                    "give an address that %(channel)s can reach; you have none", channel=channel
                ),
            )
        await audit.record(tx, caller, "channel.tested", channel)
    answers = await asyncio.gather(*(route.send(message) for route, message in sends))
    results = [
        TestResult(
            provider=route.name,
            outcome=type(answer).__name__.upper(),
            reason=None if isinstance(answer, Sent) else answer.reason,
        )
        for (route, _), answer in zip(sends, answers, strict=True)
    ]
    working = [result.provider for result in results if result.reason is None]
    async with runtime.db.tenant(caller.tenant) as tx:
        mended = (channel_alerts.c.channel == channel) & channel_alerts.c.account.in_(working)
        await tx.execute(channel_alerts.delete().where(mended))
    return results


async def _own_addresses(tx: Tx, caller: Caller, channel: Channel) -> Sequence[str]:
    kind = registry.traits(channel).address
    if kind == "device":
        query = sa.select(devices.c.token).where(devices.c.person_id == caller.person)
    else:
        column = people.c[kind]
        query = sa.select(column).where(people.c.id == caller.person, column.is_not(None))
    return await tx.scalars(query)


def _addresses(channel: Channel, route: Route, to: str | None, own: Sequence[str]) -> list[str]:
    kind = registry.traits(channel).address
    try:
        if to and kind != "device":
            to = email_address(to) if kind == "email" else phone_number(to)
    except ValueError as error:
        raise Invalid.field("to", str(error)) from None
    return [address for address in ([to] if to else own) if route.accepts(address)]


def _message(tx: Tx, address: str, test: TestMessage, route: Route) -> Message:
    return Message(
        id=str(new_id()),
        tenant=tx.tenant,
        type=TEST_MESSAGE,
        address=address,
        title="A test from NTF",
        body=test.body or f"This test shows that {route.name} works for {tx.tenant_name}.",
        dlt_template_id=test.dlt_template_id,
        whatsapp=WhatsAppTemplate(test.template, test.language, tuple(test.parameters)),
    )
