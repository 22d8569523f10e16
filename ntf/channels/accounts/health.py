"""Whether an account is failing, as its latest sends show. A healthy send costs no query."""

import asyncio
import time
from contextlib import suppress

from ntf.channels.accounts import alerts
from ntf.channels.provider import Channel, Misconfigured, Permanent, Retry
from ntf.channels.tables import failing_accounts
from ntf.db.engine import Database
from ntf.errors import Unavailable
from ntf.tenant_settings import SYSTEM_TENANT

NOTE_AGAIN_SECONDS = 10


class Health:
    """One tenant's view of one account. The system tenant also sees those that are `shared`."""

    def __init__(
        self,
        db: Database,
        tenant: str,
        channel: Channel,
        account: str,
        *,
        shared: bool,
        has_backup: bool,
    ) -> None:
        self.failing = False  # Read afresh with the tenant's set-up: another process may know more.
        self._db = db
        self._told = {tenant, SYSTEM_TENANT} if shared else {tenant}
        self._channel = channel
        self._account = account
        self._shared = shared
        self._has_backup = has_backup
        self._noted = "", 0.0
        self._warn_at = 0.0
        self._writing = asyncio.Lock()  # So that the row ends as the last answer left it.

    async def worked(self) -> None:
        if not self.failing:
            return
        self.failing = False
        row = {"channel": self._channel, "account": self._account, "shared": self._shared}
        async with self._writing:
            for told in self._told:
                with suppress(Unavailable):
                    async with self._db.tenant(told) as tx:
                        await tx.execute(failing_accounts.delete().filter_by(**row))

    async def warned(self, reason: str) -> None:
        """The account took a message, and may drop it without saying so."""
        if time.monotonic() < self._warn_at:
            return
        self._warn_at = time.monotonic() + NOTE_AGAIN_SECONDS
        trouble = self._channel, self._account, reason
        for told in self._told:
            with suppress(Unavailable):
                async with self._db.tenant(told) as tx:
                    await alerts.warning(tx, *trouble, shared=self._shared)

    async def failed(
        self, answer: Retry | Permanent | Misconfigured, *, alert: bool = True
    ) -> None:
        reason, until = self._noted
        if self.failing and reason == answer.reason and time.monotonic() < until:
            return
        self.failing = True
        if alert:
            self._noted = answer.reason, time.monotonic() + NOTE_AGAIN_SECONDS
        trouble, shared = (self._channel, self._account, answer.reason), self._shared
        async with self._writing:
            for told in self._told:
                with suppress(Unavailable):
                    async with self._db.tenant(told) as tx:
                        if not alert:
                            await alerts.note_failure(tx, *trouble, shared=shared)
                        elif isinstance(answer, Misconfigured):
                            await alerts.misconfigured(tx, *trouble, shared=shared)
                        else:
                            await alerts.down(tx, *trouble, shared=shared, backup=self._has_backup)
