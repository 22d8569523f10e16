"""Starting and steering approvals."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from ntf_client.calls import Address, Refused, ask
from ntf_client.payloads import OPEN_TASKS, RESUME, WORKFLOW, OpenTask, Result, plain

# Far over every limit. Temporal would not carry much more to NTF, which refuses the rest.
_MAX_CALL_BYTES = 1024 * 1024


class Approvals:
    """One tenant's requests of one type, each named by the module's own id for it: the subject.

    Every call raises `Refused` with the cause, or `OutcomeUnknown` after `timeout` seconds.
    """

    def __init__(
        self, client: Client, tenant: str, request_type: str, *, timeout: float = 30
    ) -> None:
        self._client = client
        self._tenant = tenant
        self._request_type = request_type
        self._timeout = timeout

    async def start(
        self,
        subject: str,
        *,
        requester: str,
        context: Mapping[str, Any] | None = None,
        initiator: str | None = None,
        title: str | None = None,
        cancellable_until: datetime | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Returns once the request is saved and routed. Repeating it is harmless."""
        return await self._ask(
            subject,
            "start",
            **vars(self._address(subject)),
            requester=requester,
            context=context,
            initiator=initiator,
            title=title,
            cancellable_until=cancellable_until,
            command_id=command_id,
        )

    async def wait(self, subject: str) -> Result:
        """Returns when the request is final and its handlers have run, however long that takes.

        If a handler gave up, the result has `handler_error`.
        """
        address = self._address(subject)
        with suppress(RPCError, WorkflowFailureError):
            latest = self._client.get_workflow_handle(address.workflow_id)
            return Result.model_validate(await latest.result())
        # The run is past Temporal's retention, or was terminated. A new one asks the database.
        run = await self._client.start_workflow(
            WORKFLOW,
            RESUME,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            **address.run_options(),
        )
        try:
            return Result.model_validate(await run.result())
        except WorkflowFailureError as failure:
            if not (isinstance(failure.cause, ApplicationError) and failure.cause.details):
                raise
            raise Refused(failure.cause.details[0]) from None

    async def open_tasks(self, subject: str) -> list[OpenTask]:
        """Who has the request now. Ask when you show it to them, and decide with that task's id:
        if the request is revised meanwhile, the decision is refused.
        """
        answer = await self._send(subject, "act", {"command": OPEN_TASKS})
        return [OpenTask.model_validate(task) for task in answer["tasks"]]

    async def edit(
        self,
        subject: str,
        *,
        actor: str,
        context: Mapping[str, Any],
        title: str | None = None,
        comment: str | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Replaces the context, and starts again at the first step."""
        return await self._act(
            subject, "edit", actor, comment, command_id, context=context, title=title
        )

    async def resubmit(
        self,
        subject: str,
        *,
        actor: str,
        context: Mapping[str, Any] | None = None,
        title: str | None = None,
        comment: str | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Answers a send-back."""
        return await self._act(
            subject, "resubmit", actor, comment, command_id, context=context, title=title
        )

    async def withdraw(
        self, subject: str, *, actor: str, comment: str | None = None, command_id: str | None = None
    ) -> Result:
        """Cancels a request that is still open."""
        return await self._act(subject, "withdraw", actor, comment, command_id)

    async def cancel(
        self, subject: str, *, actor: str, comment: str | None = None, command_id: str | None = None
    ) -> Result:
        """Cancels an approved request, until its `cancellable_until`."""
        return await self._act(subject, "cancel", actor, comment, command_id)

    async def approve(
        self,
        subject: str,
        *,
        actor: str,
        comment: str | None = None,
        lines: Mapping[Any, Decimal | float] | None = None,
        task_id: UUID | str | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Decides for `actor`, whom the caller must have signed in: NTF takes its word.

        `lines` has what is approved of each line that is cut, by its id. A `task_id` from
        `open_tasks` is needed once the request has been revised, or if the actor has decided on
        it or holds two tasks.
        """
        cuts = [{"id": id, "amount": float(amount)} for id, amount in (lines or {}).items()]
        return await self._act(
            subject, "approve", actor, comment, command_id, task_id=task_id, lines=cuts or None
        )

    async def reject(
        self,
        subject: str,
        *,
        actor: str,
        comment: str,
        task_id: UUID | str | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Ends the request. `actor` and `task_id` are as for `approve`."""
        return await self._act(subject, "reject", actor, comment, command_id, task_id=task_id)

    async def send_back(
        self,
        subject: str,
        *,
        actor: str,
        comment: str,
        task_id: UUID | str | None = None,
        command_id: str | None = None,
    ) -> Result:
        """Returns the request to its requester. `actor` and `task_id` are as for `approve`."""
        return await self._act(subject, "send_back", actor, comment, command_id, task_id=task_id)

    async def _act(
        self,
        subject: str,
        command: str,
        actor: str,
        comment: str | None,
        command_id: str | None,
        **more: Any,
    ) -> Result:
        said = {"actor": actor, "comment": comment, **more}
        return await self._ask(subject, "act", command=command, command_id=command_id, **said)

    async def _ask(self, subject: str, update: str, /, **fields: Any) -> Result:
        payload = plain({name: value for name, value in fields.items() if value is not None})
        if len(json.dumps(payload)) > _MAX_CALL_BYTES:
            limits = "The limits are 32 KB for a context and 4,000 characters for a comment."
            raise Refused({"status": 413, "code": "too_large", "detail": limits})
        return Result.model_validate(await self._send(subject, update, payload))

    async def _send(self, subject: str, update: str, payload: dict[str, Any]) -> dict[str, Any]:
        return await ask(self._client, self._address(subject), update, payload, self._timeout)

    def _address(self, subject: str) -> Address:
        return Address(self._tenant, self._request_type, subject)
