"""What providers say after a send: in signed callbacks, or in receipts that we ask for."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.channels.accounts import alerts
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.provider import (
    Callback,
    Channel,
    Dead,
    ForgedCallback,
    Misconfigured,
    Progress,
    Report,
)
from ntf.channels.recipients import suppressions
from ntf.channels.routes import Account
from ntf.channels.tables import awaited_receipts, message_reports
from ntf.db import Tx
from ntf.db.status import TenantStatus, even_if
from ntf.errors import Forbidden, Invalid, NotFound, Unavailable
from ntf.outbox.entries import emit
from ntf.runtime import Runtime

# In a callback URL, this stands where the tenant would for an account of the operator's.
DEFAULTS = "_default"

_RECEIPTS_AT_ONCE = 1000
_RECEIPTS_LAST = timedelta(hours=24)


async def answer_handshake(
    runtime: Runtime, owner: str, channel: Channel, name: str, query: Mapping[str, str]
) -> str:
    with refusals():
        return (await find_account(runtime, owner, channel, name)).provider.handshake(query)


async def receive_callback(
    runtime: Runtime, owner: str, channel: Channel, name: str, callback: Callback
) -> None:
    with refusals():
        account = await find_account(runtime, owner, channel, name)
        reports = await account.provider.receive(callback)
    by_tenant = defaultdict(list)
    for report in reports:
        # A tenant holds its own signing secret, so its account speaks for no other tenant.
        if account.shared and report.tenant:
            by_tenant[report.tenant].append(report)
        elif not account.shared and report.tenant in (None, owner):
            by_tenant[owner].append(report)
    for tenant, theirs in by_tenant.items():
        # Another installation may share the account. A provider will not report twice.
        with suppress(NotFound), even_if(TenantStatus.SUSPENDED):
            async with runtime.db.tenant(tenant) as tx:
                await _apply(tx, account, theirs)


async def check_receipts(runtime: Runtime, tenant: str) -> int:
    """Asks for the receipts that are due, and says how many had come."""
    row, found, after = awaited_receipts.c, 0, ""
    while True:
        async with runtime.db.tenant(tenant) as tx:
            await tx.execute(awaited_receipts.delete().where(row.due_at < tx.now - _RECEIPTS_LAST))
            due = sa.select(awaited_receipts).where(row.due_at <= tx.now, row.reference > after)
            waiting = await tx.all(due.order_by(row.reference).limit(_RECEIPTS_AT_ONCE))
            if not waiting:
                return found
            setups = await runtime.resource(Accounts).setups(tx)
        after = waiting[-1].reference
        for account in [route.account for setup in setups.values() for route in setup.routes]:
            key = account.channel, account.name
            sent = {w.reference: w for w in waiting if (w.channel, w.account) == key}
            if not sent:
                continue
            reports = [
                dataclasses.replace(report, address=send.address, message_id=send.message_id)
                for report in await account.provider.receipts(list(sent))
                if (send := sent.get(report.reference))
            ]
            async with runtime.db.tenant(tenant) as tx:
                await _apply(tx, account, reports)
                answered = row.reference.in_([report.reference for report in reports])
                await tx.execute(awaited_receipts.delete().where(answered))
            found += len(reports)


async def _apply(tx: Tx, account: Account, reports: Iterable[Report]) -> None:
    # In one order, so that two callbacks about the same messages cannot deadlock.
    for report in sorted(reports, key=lambda report: report.reference):
        if not await _goes_further(tx, report):
            continue
        problem = report.problem
        if isinstance(problem, Dead) and report.address:
            await suppressions.stop_using(tx, account.channel, report.address, problem)
        if isinstance(problem, Misconfigured):
            await alerts.misconfigured(
                tx, account.channel, account.name, problem.reason, shared=account.shared
            )
        data = {
            "delivery_id": report.message_id,
            "channel": account.channel,
            "provider": account.name,
            "status": report.progress,
            "reason": problem and problem.reason,
            "outcome": problem and type(problem).__name__.upper(),
        }
        await emit(tx, "ntf.message.reported", data)


async def _goes_further(tx: Tx, report: Report) -> bool:
    """False for a repeat, and for a report that a later one has overtaken."""
    latest = {"rank": list(Progress).index(report.progress), "at": tx.now}
    noted = (
        insert(message_reports)
        .values(reference=report.reference, **latest)
        .on_conflict_do_update(
            constraint=message_reports.primary_key,
            set_=latest,
            where=message_reports.c.rank < latest["rank"],
        )
    )
    return await tx.first(noted.returning(message_reports.c.rank)) is not None


async def find_account(runtime: Runtime, owner: str, channel: Channel, name: str) -> Account:
    accounts = runtime.resource(Accounts)
    known = accounts.defaults
    if owner != DEFAULTS:
        with even_if(TenantStatus.SUSPENDED):
            async with runtime.db.tenant(owner) as tx:
                setups = await accounts.setups(tx)
        routes = [route for setup in setups.values() for route in setup.routes]
        known = [route.account for route in routes if not route.account.shared]
    for account in known:
        if (account.channel, account.name) == (channel, name):
            return account
    raise ForgedCallback


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except (ForgedCallback, NotFound):  # One answer, so a stranger learns no tenant's name.
        raise Forbidden("The callback could not be verified.", code="callback_refused") from None
    except ValueError:
        raise Invalid("The callback is signed but malformed.", code="callback_malformed") from None
    except ConnectionError:
        raise Unavailable("The provider could not be reached to check the callback.") from None
