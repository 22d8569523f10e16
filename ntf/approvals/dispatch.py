"""Reaching an instance's workflow, and starting a new run for it when it has none."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError

from ntf.approvals.commands import Command, Start
from ntf.errors import Unavailable, from_json
from ntf.temporal import reaching_temporal
from ntf_client.calls import Address, OutcomeUnknown, Refused, ask
from ntf_client.payloads import RESUME, WORKFLOW

PATIENCE = timedelta(seconds=5)


async def start(
    client: Client, tenant: str, start: Start, command_id: str | None = None
) -> dict[str, Any]:
    """Answers `{instance_id, status, created}`."""
    payload = start.model_dump(mode="json") | {"tenant": tenant, "command_id": command_id}
    return await _ask(client, Address(tenant, start.request_type, start.subject), "start", payload)


async def act(client: Client, address: Address, command: Command) -> UUID:
    payload = command.model_dump(mode="json", exclude_defaults=True)
    return UUID((await _ask(client, address, "act", payload))["instance_id"])


async def refresh(client: Client, addresses: Collection[Address]) -> None:
    """Has each workflow look at the directory again."""

    async def signal(address: Address) -> bool:
        options = address.run_options()
        await client.start_workflow(
            WORKFLOW, RESUME, start_signal="refresh", rpc_timeout=PATIENCE, **options
        )
        return True

    await _ten_at_a_time(signal, addresses)


async def revive(client: Client, addresses: Collection[Address]) -> int:
    """Starts a run for each that has none, and says how many that was."""

    async def run(address: Address) -> bool:
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                WORKFLOW, RESUME, rpc_timeout=PATIENCE, **address.run_options()
            )
            return True
        return False

    return await _ten_at_a_time(run, addresses)


async def _ask(
    client: Client, address: Address, update: str, payload: dict[str, Any]
) -> dict[str, Any]:
    try:
        with reaching_temporal():
            return await ask(client, address, update, payload, PATIENCE.total_seconds())
    except Refused as refusal:
        raise from_json(refusal.problem) from None
    except OutcomeUnknown:
        raise Unavailable(
            "No answer came in time, so the outcome is unknown. "
            "Repeating the call with the same Idempotency-Key is safe.",
            code="outcome_unknown",
        ) from None


async def _ten_at_a_time(
    call: Callable[[Address], Awaitable[bool]], addresses: Collection[Address]
) -> int:
    waiting, done = list(addresses), 0
    with reaching_temporal():
        for first in range(0, len(waiting), 10):
            done += sum(await asyncio.gather(*map(call, waiting[first : first + 10])))
    return done
