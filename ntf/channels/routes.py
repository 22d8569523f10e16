"""Sending for one tenant through one account, whatever its provider does."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ntf.channels.accounts import usage
from ntf.channels.accounts.health import Health
from ntf.channels.accounts.pacing import Pacer
from ntf.channels.cards import Card
from ntf.channels.chat import ChatProvider
from ntf.channels.provider import (
    TEST_MESSAGE,
    Answer,
    Channel,
    Message,
    Misconfigured,
    Pace,
    Permanent,
    Provider,
    Retry,
    Sent,
    is_identifier,
)
from ntf.errors import Unavailable
from ntf.runtime import Runtime
from ntf.tenant_settings import SYSTEM_TENANT

log = logging.getLogger(__name__)

SEND_SECONDS = 60
# A flood queues here, in its tenant's route, and not in an account that other tenants share.
_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Account:
    """A provider with one set of settings. A `shared` account is one of the operator's."""

    name: str
    key: str
    channel: Channel
    provider: Provider[Any]
    shared: bool
    pace: Pace = field(default_factory=Pace)  # As it was set, without the provider's defaults.

    @property
    def pace_in_force(self) -> Pace:
        return self.pace.over(self.provider.default_pace())


class Attempt(NamedTuple):
    route: "Route"
    message: Message
    answer: Answer
    duration_ms: int | None = None  # None if the account's pace kept the message from it.


class Route:
    def __init__(
        self, runtime: Runtime, tenant: str, account: Account, cap: int | None, *, has_backup: bool
    ) -> None:
        self.account = account
        self.name = account.name
        self.used_at = time.monotonic()
        db, channel, shared = runtime.db, account.channel, account.shared
        self.health = Health(db, tenant, channel, self.name, shared=shared, has_backup=has_backup)
        self._runtime = runtime
        self._cap = cap
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._pace = account.pace_in_force
        self._pacer: Pacer | None = None
        if self._pace != Pace():
            owner = SYSTEM_TENANT if shared else tenant
            self._pacer = Pacer(db, owner, channel, self.name, shared, self._pace)

    def accepts(self, address: str) -> bool:
        return self.account.provider.accepts(address)

    async def send(self, message: Message) -> Answer:
        """For a message that someone is waiting for."""
        return (await self.attempt(message, awaited=True)).answer

    async def attempt(
        self, message: Message, *, awaited: bool = False, priority: bool = False
    ) -> Attempt:
        """Tries once, and never raises. Call it with no transaction open.

        It keeps to the pace, meters SMS and WhatsApp against the cap, and notes the health.
        """
        async with self._slots:
            self.used_at = time.monotonic()
            if self._pacer:
                attempt = await self._paced(self._pacer, message, awaited, priority)
            else:
                attempt = await self._timed(message)
        match answer := attempt.answer:
            case Sent():
                await self.health.worked()
                if answer.warning:
                    await self.health.warned(answer.warning)
            case Retry() if answer.of_recipient or attempt.duration_ms is None:
                pass
            case Retry() | Misconfigured():
                await self.health.failed(answer, alert=message.type != TEST_MESSAGE)
        return attempt

    async def update(self, reference: str, card: Card) -> Answer:
        """Changes a chat message that was sent. Like `attempt`, it tries once and never raises."""
        if not isinstance(provider := self.account.provider, ChatProvider):
            return Misconfigured("settings_unreadable")
        async with self._slots:
            self.used_at = time.monotonic()
            answer = await self._guarded(lambda: provider.update(reference, card), "an update")
        if isinstance(answer, Misconfigured):
            await self.health.failed(answer)
        return answer

    async def _paced(
        self, pacer: Pacer, message: Message, awaited: bool, priority: bool
    ) -> Attempt:
        turn = await pacer.take(awaited=awaited, priority=priority)
        if isinstance(turn, Retry | Misconfigured):
            return Attempt(self, message, turn)
        attempt = await self._timed(message)
        if self._pace.connections:  # The server counts an idle connection too.
            with suppress(Exception):  # Whatever a provider raises here, its answer stands.
                await self.account.provider.close_idle()
        await pacer.finish(turn, sent=isinstance(attempt.answer, Sent))
        return attempt

    async def _timed(self, message: Message) -> Attempt:
        began = time.monotonic()
        metered = self.account.channel in usage.METERED
        answer = await (self._send_metered(message) if metered else self._send(message))
        return Attempt(self, message, answer, round((time.monotonic() - began) * 1000))

    async def _send(self, message: Message) -> Answer:
        answer = await self._guarded(lambda: self.account.provider.send(message), message.id)
        # An answer that cannot be recorded would be sent again for ever.
        unusable = isinstance(answer, Sent) and not is_identifier(answer.reference or "")
        return Sent() if unusable else answer

    async def _guarded(self, call: Callable[[], Awaitable[Answer]], what: str) -> Answer:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                return await call()
        except TimeoutError:
            return Retry("provider_timeout")
        except Exception as error:
            # Its text and traceback may hold the address, the content or a token.
            log.error("%s raised %s for %s", self.account.key, type(error).__name__, what)
            return Retry("provider_error")

    async def _send_metered(self, message: Message) -> Answer:
        # Counted before sending, so that workers racing for the last units cannot pass the cap.
        try:
            async with self._runtime.db.tenant(message.tenant) as tx:
                charge = await usage.charge(tx, self.account.channel, message, self._cap)
        except Unavailable:
            return Retry("database_unavailable")
        if charge is None:
            return Permanent(usage.CAP_REACHED)
        answer = await self._send(message)
        if not isinstance(answer, Sent):
            with suppress(Unavailable):
                async with self._runtime.db.tenant(message.tenant) as tx:
                    await usage.refund(tx, charge)
        return answer
