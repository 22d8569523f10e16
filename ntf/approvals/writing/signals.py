"""Telling an instance's workflow of a change that was committed outside it.

The outbox guarantees the signal. Whoever made the change also sends it at once, so that a query
or a `wait()` that follows their answer finds the change, and then deletes the outbox entry.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar
from uuid import UUID

import sqlalchemy as sa
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError

from ntf.approvals.commands import DECISIONS, Command
from ntf.approvals.rules.change import Change
from ntf.approvals.writing.progress import standing
from ntf.db import Tx
from ntf.errors import NotFound, Unavailable
from ntf.ids import new_id
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime
from ntf.temporal import REPAIR_TIMEOUT, reaching_temporal
from ntf_client.calls import Address
from ntf_client.payloads import RESUME, WORKFLOW
from workflows.approval import SAVED

log = logging.getLogger(__name__)

T = TypeVar("T")

OUTBOX_KIND = "signal"
REFRESH = "refresh"  # Also an outbox kind: the workflow is to apply the rules anew.
# The relay leaves an entry alone for this long, since its writer is sending it.
RELAY_AFTER = timedelta(seconds=5)

_RPC_TIMEOUT = timedelta(seconds=3)
_WAIT_SECONDS = 0.75  # Past this Temporal counts as down, and answers stop waiting for it.
_DELETE_EVERY_SECONDS = 0.25
_AT_ONCE = 10
_DELETE = sa.text("""
    DELETE FROM ntf.outbox WHERE id = ANY(ARRAY(
        SELECT id FROM ntf.outbox WHERE id = ANY(:ids) FOR UPDATE SKIP LOCKED))
""")


@dataclass(frozen=True)
class Signal:
    address: Address
    name: str
    payload: dict[str, Any]
    entry_id: UUID = field(default_factory=new_id)

    @classmethod
    def after(cls, address: Address, change: Change, command: Command | None = None) -> "Signal":
        """A decision keeps its name, for operators to read in the history.

        The payload has a command's fields, because a worker of the first release takes it for
        one. It then finds the command's receipt, and changes nothing.
        """
        saved = SAVED | {"context": standing(change)}
        if command is None or command.command not in DECISIONS:
            return cls(address, "refresh", saved)
        said = command.model_dump(mode="json", include={"actor", "task_id", "command_id"})
        return cls(address, command.command, said | saved)

    def as_json(self) -> dict[str, Any]:
        about = {"request_type": self.address.request_type, "subject": self.address.subject}
        return about | {"name": self.name, "payload": self.payload}

    async def send(self, client: Client) -> None:
        """Starts a run if the instance has none."""
        with reaching_temporal():
            await client.start_workflow(
                WORKFLOW,
                RESUME,
                start_signal=self.name,
                start_signal_args=[self.payload],
                rpc_timeout=_RPC_TIMEOUT,
                **self.address.run_options(),
            )


class Signaller:
    """Sends a process's own signals ahead of the relay. Get it with `runtime.resource`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._temporal_is_up = True
        self._sending: set[asyncio.Task[None]] = set()
        self._sent: defaultdict[str, list[UUID]] = defaultdict(list)
        self._deleting: asyncio.Task[None] | None = None

    async def send(self, *signals: Signal) -> None:
        """Never fails, and waits only while Temporal is answering."""
        for first in range(0, len(signals), _AT_ONCE):
            if not self._temporal_is_up:
                # One at a time finds out when it is back. The relay sends the rest.
                if not self._sending:
                    self._start(signals[first])
                return
            sending = [self._start(signal) for signal in signals[first : first + _AT_ONCE]]
            _, late = await asyncio.wait(sending, timeout=_WAIT_SECONDS)
            if late:
                self._temporal_is_up = False

    def _start(self, signal: Signal) -> asyncio.Task[None]:
        task = asyncio.create_task(self._send(signal))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)
        return task

    async def _send(self, signal: Signal) -> None:
        try:
            await signal.send(self._runtime.temporal)
        except Unavailable as error:
            log.warning("A signal is left to the relay: %s", error.with_cause)
            self._temporal_is_up = False
            return
        self._temporal_is_up = True
        self._sent[signal.address.tenant].append(signal.entry_id)
        if self._deleting is None or self._deleting.done():
            self._deleting = asyncio.create_task(self._delete_sent())

    async def _delete_sent(self) -> None:
        while self._sent:
            await asyncio.sleep(_DELETE_EVERY_SECONDS)
            sent, self._sent = self._sent, defaultdict(list)
            for tenant, ids in sent.items():
                # An entry that stays is sent again, which changes nothing. A tenant may be gone.
                with suppress(NotFound, Unavailable):
                    async with self._runtime.db.tenant(tenant) as tx:
                        await tx.execute(_DELETE, {"ids": ids})

    async def aclose(self) -> None:
        for task in self._sending:
            task.cancel()
        if self._deleting:
            await self._deleting


async def relay(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    async def send(entry: Entry) -> None:
        body = entry.body
        address = Address(tx.tenant, body["request_type"], body["subject"])
        # The first release wrote only the address, to have the directory looked at again.
        signal = Signal(address, body.get("name", "refresh"), body.get("payload", {}))
        await signal.send(runtime.temporal)

    await _a_few_at_a_time(send, entries)


async def revive(client: Client, addresses: Collection[Address]) -> int:
    """Starts a run for each that has none, and says how many that was."""

    async def run(address: Address) -> bool:
        with reaching_temporal(), suppress(WorkflowAlreadyStartedError):
            options = address.run_options()
            await client.start_workflow(WORKFLOW, RESUME, rpc_timeout=REPAIR_TIMEOUT, **options)
            return True
        return False

    return sum(await _a_few_at_a_time(run, list(addresses)))


async def _a_few_at_a_time(call: Callable[[T], Awaitable[Any]], items: Sequence[T]) -> list[Any]:
    results = []
    for first in range(0, len(items), _AT_ONCE):
        results += await asyncio.gather(*map(call, items[first : first + _AT_ONCE]))
    return results
