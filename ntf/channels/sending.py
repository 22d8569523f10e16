"""What follows from providers' answers, and sending what is not a notice."""

from collections.abc import Iterable, Sequence

from sqlalchemy.dialects.postgresql import insert

from ntf.channels.accounts.lookup import Accounts
from ntf.channels.provider import Answer, Channel, Dead, Message, Permanent, Sent
from ntf.channels.recipients import suppressions
from ntf.channels.recipients.reach import Unreachable
from ntf.channels.routes import Attempt, Route
from ntf.channels.tables import awaited_receipts
from ntf.db import Tx
from ntf.runtime import Runtime


async def record(tx: Tx, attempts: Iterable[Attempt]) -> None:
    """Stops using dead addresses and notes the receipts to ask for. Often that takes no query."""
    awaited = []
    # In one order, so that two batches with the same dead addresses cannot deadlock.
    for route, message, answer, _ in sorted(attempts, key=lambda attempt: attempt.message.address):
        account = route.account
        wait = account.provider.receipts_after
        if isinstance(answer, Dead):
            await suppressions.stop_using(tx, account.channel, message.address, answer)
        elif isinstance(answer, Sent) and answer.reference and wait is not None:
            awaited.append(
                {
                    "reference": answer.reference,
                    "channel": account.channel,
                    "account": account.name,
                    "message_id": message.id,
                    "address": message.address,
                    "due_at": tx.now + wait,
                }
            )
    if awaited:
        await tx.execute(insert(awaited_receipts).on_conflict_do_nothing(), awaited)


async def note_failover(attempts: Sequence[Attempt]) -> None:
    """Of one message. If an account sent what another refused, the refusal was that one's fault."""
    if len(attempts) > 1 and isinstance(attempts[-1].answer, Sent):
        for route, _, answer, _ in attempts:
            if isinstance(answer, Permanent):
                await route.health.failed(answer)


async def send_now(
    runtime: Runtime, channel: Channel, message: Message, *, operators_only: bool = False
) -> Answer:
    """Tries each account once, for what someone is waiting for, such as a code. Keeps nothing."""
    async with runtime.db.tenant(message.tenant) as tx:
        if await suppressions.among(tx, [(channel, message.address)]):
            return Permanent(Unreachable.SUPPRESSED)
        accounts = runtime.resource(Accounts)
        if operators_only:
            routes = accounts.operators_routes(tx.tenant, channel)
        else:
            routes = await accounts.routes(tx, channel)
    attempts = await _until_settled(routes, message)
    async with runtime.db.tenant(message.tenant) as tx:
        await record(tx, attempts)
    return attempts[-1].answer if attempts else Permanent(Unreachable.NOT_SET_UP)


async def _until_settled(routes: Sequence[Route], message: Message) -> list[Attempt]:
    attempts = []
    for route in routes:
        if route.accepts(message.address):
            attempts.append(await route.attempt(message, awaited=True))
            if isinstance(attempts[-1].answer, Sent | Dead):
                break
    await note_failover(attempts)
    return attempts
