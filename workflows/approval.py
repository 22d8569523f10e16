"""An instance's timers and handlers. PostgreSQL holds its order and its record.

Instances wait for weeks, so any change to the order of what this does needs `workflow.patched`.
"""

import asyncio
import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from ntf_client.payloads import ATTENTION, REQUEST_TYPE, STATUS, TENANT, WORKFLOW

APPLY = "apply_to_instance"
# In a signal about a change that has been saved already. It is spelt as a field of a command, so
# that a worker of the first release does not refuse it.
SAVED = {"service": "ntf:saved"}


@dataclass
class Progress:
    """Where the instance stands in PostgreSQL. Every activity result carries all of it, because
    a commit can be missing from history."""

    instance_id: str | None = None
    status: str | None = None
    done: bool = True
    wait: float | None = None  # seconds to the next deadline
    callback: dict[str, Any] | None = None  # the next handler to call
    summary: str = ""
    refusal: dict[str, Any] | None = None
    created: bool = False
    attention: str | None = None
    handler_error: str | None = None


@dataclass
class Work:
    """Payloads stay as they came: the activity validates them, where a refusal strands nothing."""

    kind: str
    payloads: list[Any] = field(default_factory=list)
    signal: str | None = None
    result: Progress | None = None


# Input that is not even JSON raises one of these. Unless it fails the run, it retries for ever.
@workflow.defn(name=WORKFLOW, failure_exception_types=[RuntimeError, KeyError])
class Approval:
    def __init__(self) -> None:
        self._queue: deque[Work] = deque()
        self._progress = Progress()
        self._signals = 0
        self._calling: tuple[list[int], asyncio.Task[None]] | None = None

    @workflow.run
    async def run(self, *payloads: Any) -> dict[str, Any]:
        story = asyncio.create_task(self._serve(list(payloads)))
        while True:
            try:
                return await asyncio.shield(story)
            except asyncio.CancelledError:
                if story.done():
                    raise
                self._queue.append(Work("abort"))

    async def _serve(self, payloads: list[Any]) -> dict[str, Any]:
        await self._begin(payloads)
        while self._queue or not self._progress.done or not workflow.all_handlers_finished():
            if self._queue:
                await self._apply(self._queue.popleft())
            elif not workflow.all_handlers_finished():
                await workflow.wait_condition(
                    lambda: bool(self._queue) or workflow.all_handlers_finished()
                )
            elif workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new({"resume": True, "signals": self._signals})
            else:
                await self._wait()
        if self._progress.instance_id is None:
            raise _failure(self._progress)
        return _result(self._progress)

    async def _begin(self, payloads: list[Any]) -> None:
        first = payloads[0] if payloads and isinstance(payloads[0], dict) else {}
        if first.get("resume") is True:
            self._signals = first["signals"] if type(first.get("signals")) is int else 0
            if not self._queue:
                await self._apply(Work("tick"))
            return
        started = await self._apply(Work("start", payloads))
        if started.refusal:
            raise _failure(started)

    async def _apply(self, work: Work) -> Progress:
        command_id = None
        if work.signal is not None:
            self._signals += 1
            command_id = f"{workflow.info().first_execution_run_id}-{self._signals}"
        progress: Progress = await workflow.execute_local_activity(
            APPLY,
            args=[work.kind, _as_json(work.payloads), work.signal, command_id],
            result_type=Progress,
            summary=work.kind if work.signal is None else f"signal {work.signal[:50]!a}",
            start_to_close_timeout=timedelta(seconds=30),
            # The activity lets only outages and lost locks through, so there is no last attempt.
            retry_policy=RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=3)),
        )
        work.result = self._progress = progress
        self._show(progress)
        self._call_module(progress.callback)
        return progress

    async def _wait(self) -> None:
        """For a command or the next deadline. A command that is already here goes first."""
        wait = self._progress.wait
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: bool(self._queue),
                timeout=None if wait is None else max(wait, 0.001),
                timeout_summary="Until the next reminder, escalation or alert",
            )
        if not self._queue:
            self._queue.append(Work("tick"))

    def _show(self, progress: Progress) -> None:
        if progress.status is None:
            return
        workflow.set_current_details(progress.summary)
        tenant, request_type, _ = workflow.info().workflow_id.split("/", 2)
        wanted = {TENANT: tenant, REQUEST_TYPE: request_type, STATUS: progress.status}
        indexed = workflow.info().typed_search_attributes
        updates = [key.value_set(text) for key, text in wanted.items() if indexed.get(key) != text]
        if indexed.get(ATTENTION) != progress.attention:
            attention = progress.attention
            updates.append(ATTENTION.value_set(attention) if attention else ATTENTION.value_unset())
        if updates:
            workflow.upsert_search_attributes(updates)

    def _call_module(self, callback: dict[str, Any] | None) -> None:
        """Beside the commands, so that a module that is down delays none of them."""
        if self._calling and callback and self._calling[0] == callback["attempt"]:
            return
        if self._calling:
            self._calling[1].cancel()
        self._calling = None
        if callback:
            self._calling = callback["attempt"], asyncio.create_task(self._call(callback))

    async def _call(self, callback: dict[str, Any]) -> None:
        error = None
        try:
            await workflow.execute_activity(
                callback["handler"],
                callback["payload"],
                task_queue=callback["task_queue"],
                result_type=RawValue,
                summary=f"Tell the module on {callback['task_queue']}",
                start_to_close_timeout=timedelta(minutes=2),
                retry_policy=RetryPolicy(maximum_interval=timedelta(minutes=1)),
            )
        except ActivityError as failure:
            if isinstance(failure.cause, CancelledError):
                return  # in favour of a new attempt
            error = getattr(failure.cause, "message", None) or "The handler failed"
        self._queue.append(Work("handled", [callback["attempt"][0], error]))

    async def _ask(self, work: Work) -> dict[str, Any]:
        self._queue.append(work)
        await workflow.wait_condition(lambda: work.result is not None)
        assert work.result
        if work.result.refusal:
            raise _failure(work.result)
        return _result(work.result) | {"created": work.result.created}

    def _hear(self, payloads: Sequence[Any], work: Work) -> None:
        first = payloads[0] if payloads and isinstance(payloads[0], dict) else {}
        self._queue.append(Work("look") if SAVED.items() <= first.items() else work)

    @workflow.update(description="{command, actor, command_id, task_id?, context?, comment?}")
    async def act(self, *payloads: Any) -> dict[str, Any]:
        return await self._ask(Work("act", list(payloads)))

    @workflow.update(description="Starts the request and answers; takes the workflow's input")
    async def start(self, *payloads: Any) -> dict[str, Any]:
        return await self._ask(Work("start", list(payloads)))

    @workflow.signal(description="{actor, comment?, task_id?, command_id?}")
    def approve(self, *payloads: Any) -> None:
        self._hear(payloads, Work("act", list(payloads), "approve"))

    @workflow.signal(description="{actor, comment, task_id?, command_id?}")
    def reject(self, *payloads: Any) -> None:
        self._hear(payloads, Work("act", list(payloads), "reject"))

    @workflow.signal(description="{actor, comment, task_id?, command_id?}")
    def send_back(self, *payloads: Any) -> None:
        self._hear(payloads, Work("act", list(payloads), "send_back"))

    @workflow.signal(description="Looks at the directory and the clock again")
    def refresh(self, *payloads: Any) -> None:
        self._hear(payloads, Work("tick"))

    @workflow.signal(dynamic=True)
    def unknown(self, name: str, payloads: Sequence[RawValue]) -> None:
        self._queue.append(Work("act", signal=name))

    @workflow.query(description="Where the request stands, and who has it")
    def status(self) -> dict[str, Any]:
        progress = self._progress
        return {
            "instance_id": progress.instance_id,
            "status": progress.status,
            "summary": progress.summary,
        }


def _as_json(payloads: list[Any]) -> str:
    """A payload that the SDK could not encode, such as a protobuf, would strand the workflow."""
    try:
        return json.dumps(payloads)
    except (TypeError, RecursionError):
        return "[]"


def _result(progress: Progress) -> dict[str, Any]:
    result = {"instance_id": progress.instance_id, "status": progress.status}
    return result | {"handler_error": progress.handler_error} if progress.handler_error else result


def _failure(progress: Progress) -> ApplicationError:
    problem = progress.refusal or {"status": 404, "code": "not_found", "detail": "No such request."}
    return ApplicationError(problem["detail"], problem, type=problem["code"], non_retryable=True)
