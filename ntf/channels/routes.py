"""Sending for one tenant through one account, whatever its provider does."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ntf.channels import alerts, usage
from ntf.channels.provider import (
    TEST_MESSAGE,
    Answer,
    Channel,
    Message,
    Misconfigured,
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
_ALERT_CHECK_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Account:
    """A provider with one set of settings. A `shared` account is one of the operator's."""

    name: str
    key: str
    channel: Channel
    provider: Provider[Any]
    shared: bool


class Route:
    def __init__(self, runtime: Runtime, account: Account, cap: int | None) -> None:
        self.account = account
        self.name = account.name
        self.used_at = time.monotonic()
        self._runtime = runtime
        self._cap = cap
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._next_alert_check = 0.0

    def accepts(self, address: str) -> bool:
        return self.account.provider.accepts(address)

    async def send(self, message: Message) -> Answer:
        """Tries once, and never raises. Call it with no transaction open.

        It meters SMS and WhatsApp against the cap, and tells admins of wrong credentials.
        """
        async with self._turns:
            self.used_at = time.monotonic()
            metered = self.account.channel in usage.METERED
            answer = await (self._send_metered(message) if metered else self._send(message))
        if isinstance(answer, Misconfigured) and message.type != TEST_MESSAGE:
            await self._alert(message.tenant, answer.reason)
        return answer

    async def _send(self, message: Message) -> Answer:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                answer = await self.account.provider.send(message)
        except TimeoutError:
            return Retry("provider_timeout")
        except Exception as error:
            # Its text and traceback may hold the address, the content or a token.
            log.error("%s raised %s for %s", self.account.key, type(error).__name__, message.id)
            return Retry("provider_error")
        unusable = isinstance(answer, Sent) and not is_identifier(answer.reference or "")
        return Sent() if unusable else answer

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

    async def _alert(self, tenant: str, reason: str) -> None:
        if time.monotonic() < self._next_alert_check:
            return
        self._next_alert_check = time.monotonic() + _ALERT_CHECK_SECONDS
        account = self.account
        for told in {tenant, SYSTEM_TENANT} if account.shared else {tenant}:
            with suppress(Unavailable):
                async with self._runtime.db.tenant(told) as tx:
                    await alerts.misconfigured(
                        tx, account.channel, account.name, reason, shared=account.shared
                    )
