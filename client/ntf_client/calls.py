"""Asking an instance's workflow for something, and getting an answer exactly once."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import SearchAttributePair, TypedSearchAttributes, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from ntf_client import payloads

# Resending cannot cure these.
_HOPELESS = (
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNAUTHENTICATED,
)


class Refused(Exception):
    """NTF said no, and changed nothing. `code` is stable; `problem` is the whole answer."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.code: str = problem["code"]
        self.problem = problem


class OutcomeUnknown(Exception):
    """No answer came in time. The command may still apply; repeat it with the same id."""

    def __init__(self, command_id: str) -> None:
        super().__init__(f"No answer came in time. Repeat the call with command_id={command_id!r}.")
        self.command_id = command_id


@dataclass(frozen=True)
class Address:
    """What identifies an instance for good."""

    tenant: str
    request_type: str
    subject: str

    @property
    def workflow_id(self) -> str:
        return payloads.workflow_id(self.tenant, self.request_type, self.subject)

    def run_options(self) -> dict[str, Any]:
        # Given here, the search attributes save the workflow a write to Temporal's index.
        attributes = [
            SearchAttributePair(payloads.TENANT, self.tenant),
            SearchAttributePair(payloads.REQUEST_TYPE, self.request_type),
            SearchAttributePair(payloads.STATUS, payloads.Status.RUNNING.value),
        ]
        return {
            "id": self.workflow_id,
            "task_queue": payloads.TASK_QUEUE,
            "search_attributes": TypedSearchAttributes(attributes),
            "static_summary": f"Approval of a `{self.request_type[:64]}` request",
        }


async def ask(
    client: Client, address: Address, update: str, payload: dict[str, Any], seconds: float
) -> dict[str, Any]:
    """Starts a run if there is none, and resends until it answers; the id makes that safe."""
    command_id = payload.get("command_id") or str(uuid4())
    payload = payload | {"command_id": command_id}
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                if answer := await _ask_once(client, address, update, payload):
                    return answer
                await asyncio.sleep(0.1)
    raise OutcomeUnknown(command_id)


async def _ask_once(
    client: Client, address: Address, update: str, payload: dict[str, Any]
) -> dict[str, Any] | None:
    try:
        answer: dict[str, Any] = await _update(client, address, update, payload)
        return answer
    except WorkflowUpdateFailedError as failure:
        # One with no problem in it was aborted by the close of the run.
        if isinstance(failure.cause, ApplicationError) and failure.cause.details:
            raise Refused(failure.cause.details[0]) from None
    except WorkflowUpdateRPCTimeoutOrCancelledError:
        # The SDK reports our own task's cancellation this way too.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
    except RPCError as error:
        if error.status in _HOPELESS:
            raise
    return None


async def _update(client: Client, address: Address, update: str, payload: dict[str, Any]) -> Any:
    # A command nearly always finds a run, and a plain update costs Temporal less.
    if update != "start":
        try:
            handle = client.get_workflow_handle(address.workflow_id)
            return await handle.execute_update(update, payload)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
    run: WithStartWorkflowOperation[Any, Any] = WithStartWorkflowOperation(
        payloads.WORKFLOW,
        payloads.RESUME,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        **address.run_options(),
    )
    try:
        return await client.execute_update_with_start_workflow(
            update, payload, start_workflow_operation=run
        )
    finally:
        # A failed start raises above and is kept in `run` too, where asyncio would log it as lost
        # unless it is collected. A call that was never sent has nothing to wait for.
        with suppress(Exception, asyncio.CancelledError):
            async with asyncio.timeout(0):
                await run.workflow_handle()
