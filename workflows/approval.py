"""An instance's timers and handlers. PostgreSQL holds its order and its record.

Instances wait for weeks, so any change to the order of what this does needs `workflow.patched`.
"""

import asyncio
import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from ntf_client.payloads import ATTENTION, REQUEST_TYPE, RESUME, STATUS, TENANT, WORKFLOW

APPLY = "apply_to_instance"
# Marks a signal about a change that has been saved already.
SAVED = {"service": "ntf:saved"}

_MAX_CARRIED_BYTES = 1_000_000  # half of what Temporal takes as an input
# Resuming a tenant signals its workflows. This is only in case that signal is lost.
_WHILE_SUSPENDED = timedelta(days=1)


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
    seq: int = 0  # the length of the timeline
    suspended: bool = False  # The tenant is, so nothing was read and only `refusal` counts.
    tasks: list[dict[str, Any]] | None = None  # The open ones, if they were asked for.


@dataclass
class Work:
    """Payloads stay as they came: the activity validates them, where a refusal strands nothing."""

    kind: str
    given: str = "[]"  # the payloads, as JSON
    signal: str | None = None
    announced: dict[str, Any] = field(default_factory=dict)  # by a signal about a saved change
    result: Progress | None = None
    awaited: bool = False  # by the sender of an update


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
        """An operator's cancel ends the request, not the run: the module has yet to be told."""
        process = asyncio.create_task(self._follow_request(payloads))
        while True:
            try:
                return await asyncio.shield(process)
            except asyncio.CancelledError:
                if process.done():
                    raise
                self._queue.append(Work("abort"))

    async def _follow_request(self, payloads: Sequence[Any]) -> dict[str, Any]:
        await self._start_or_resume(payloads)
        while self._queue or not self._progress.done or not workflow.all_handlers_finished():
            self._continue_as_new_if_long()
            if self._queue:
                await self._apply(self._queue[0])
                self._queue.popleft()
            elif not workflow.all_handlers_finished():
                await self._let_updates_answer()
            else:
                await self._wait_for_command_or_deadline()
        if self._progress.instance_id is None:
            raise _failure(self._progress)
        return _result(self._progress)

    async def _start_or_resume(self, payloads: Sequence[Any]) -> None:
        given = _object_in(payloads)
        if given.get("resume") is not True:
            started = await self._apply(Work("start", _as_json(payloads)))
            if started.refusal:
                raise _failure(started)
            return
        self._signals = given["signals"] if type(given.get("signals")) is int else 0
        with suppress(TypeError):
            self._queue.extendleft(reversed([Work(*work) for work in given.get("carried", ())]))
        if not self._queue:
            await self._apply(Work("tick"))

    def _continue_as_new_if_long(self) -> None:
        """Signals that are still waiting go along, since a flood never lets the queue empty."""
        if not workflow.info().is_continue_as_new_suggested():
            return
        if not workflow.all_handlers_finished():
            return
        if self._queue and not workflow.patched("carry-waiting-signals"):
            return
        carried = [(work.kind, work.given, work.signal) for work in self._queue if not work.result]
        if len(json.dumps(carried)) <= _MAX_CARRIED_BYTES:
            workflow.continue_as_new(RESUME | {"signals": self._signals, "carried": carried})

    async def _let_updates_answer(self) -> None:
        await workflow.wait_condition(lambda: bool(self._queue) or workflow.all_handlers_finished())

    async def _wait_for_command_or_deadline(self) -> None:
        """A command that is already here goes first."""
        wait = self._progress.wait
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: bool(self._queue),
                timeout=None if wait is None else max(wait, 0.001),
                timeout_summary="Until the next reminder, escalation or alert",
            )
        if not self._queue:
            self._queue.append(Work("tick"))

    async def _apply(self, work: Work) -> Progress:
        """While the tenant is suspended, updates are refused and all else keeps its place."""
        command_id = None
        if work.signal is not None:
            self._signals += 1
            command_id = f"{workflow.info().first_execution_run_id}-{self._signals}"
        while work.result is None:
            queued = len(self._queue)
            progress = await self._run_activity(work, command_id)
            if progress.suspended:
                self._refuse_updates(work, progress)
                if work.result is None:
                    await self._wait_for_resumption(queued)
            else:
                work.result = self._progress = progress
                self._show_operators(progress)
                self._call_module(progress.callback)
        return work.result

    def _refuse_updates(self, work: Work, refused: Progress) -> None:
        self._progress = replace(self._progress, refusal=refused.refusal)
        for update in [queued for queued in self._queue if queued.awaited]:
            update.result = refused
            if update.kind == work.kind == "start":
                work.result = refused  # Its sender was told no, so it must not start later.

    async def _wait_for_resumption(self, queued: int) -> None:
        """Anything that arrives is a reason to try again."""
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: len(self._queue) > queued,
                timeout=_WHILE_SUSPENDED,
                timeout_summary="Until the tenant is resumed",
            )

    async def _run_activity(self, work: Work, command_id: str | None) -> Progress:
        progress: Progress = await workflow.execute_local_activity(
            APPLY,
            args=[work.kind, work.given, work.signal, command_id],
            result_type=Progress,
            summary=work.kind if work.signal is None else f"signal {work.signal[:50]!a}",
            start_to_close_timeout=timedelta(seconds=30),
            # The activity lets only outages and lost locks through, so there is no last attempt.
            retry_policy=RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=3)),
        )
        return progress

    def _show_operators(self, progress: Progress) -> None:
        if progress.status is None:
            return
        workflow.set_current_details(progress.summary)
        tenant, request_type, _ = workflow.info().workflow_id.split("/", 2)
        wanted = {
            TENANT: tenant,
            REQUEST_TYPE: request_type,
            STATUS: progress.status,
            ATTENTION: progress.attention,
        }
        indexed = workflow.info().typed_search_attributes
        updates = [
            key.value_set(text) if text else key.value_unset()
            for key, text in wanted.items()
            if indexed.get(key) != text
        ]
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
        self._queue.append(Work("handled", _as_json([callback["attempt"][0], error])))

    async def _answer(self, kind: str, payloads: Sequence[Any]) -> dict[str, Any]:
        self._queue.append(work := Work(kind, _as_json(payloads), awaited=True))
        await workflow.wait_condition(lambda: work.result is not None)
        assert work.result
        if work.result.refusal:
            raise _failure(work.result)
        answer = _result(work.result) | {"created": work.result.created}
        return answer if work.result.tasks is None else answer | {"tasks": work.result.tasks}

    def _hear(self, decision: str | None, payloads: Sequence[Any]) -> None:
        given = _object_in(payloads)
        if SAVED.items() <= given.items():
            # It may be late or repeated, so the run acts only on what it then reads. A decision
            # still takes an ordinal, as it does on a worker of the first release.
            announced = _object_in([given.get("context")])
            self._queue.append(Work("look", signal=decision, announced=announced))
        else:
            self._queue.append(
                Work("act", _as_json(payloads), decision) if decision else Work("tick")
            )

    @workflow.update(description="{command, actor, command_id, task_id?, context?, comment?}")
    async def act(self, *payloads: Any) -> dict[str, Any]:
        return await self._answer("act", payloads)

    @workflow.update(description="Starts the request and answers; takes the workflow's input")
    async def start(self, *payloads: Any) -> dict[str, Any]:
        return await self._answer("start", payloads)

    @workflow.signal(description="{actor, comment?, task_id?, command_id?}")
    def approve(self, *payloads: Any) -> None:
        self._hear("approve", payloads)

    @workflow.signal(description="{actor, comment, task_id?, command_id?}")
    def reject(self, *payloads: Any) -> None:
        self._hear("reject", payloads)

    @workflow.signal(description="{actor, comment, task_id?, command_id?}")
    def send_back(self, *payloads: Any) -> None:
        self._hear("send_back", payloads)

    @workflow.signal(description="Looks at the directory and the clock again")
    def refresh(self, *payloads: Any) -> None:
        self._hear(None, payloads)

    @workflow.signal(dynamic=True)
    def unknown(self, name: str, payloads: Sequence[RawValue]) -> None:
        self._queue.append(Work("act", signal=name))

    @workflow.query(description="Where the request stands, and who has it")
    def status(self) -> dict[str, Any]:
        """A query does not wait for an activity, so it also trusts the signals in the queue."""
        heard = [work.announced for work in self._queue if type(work.announced.get("seq")) is int]
        latest = max([vars(self._progress), *heard], key=lambda standing: standing["seq"])
        return {name: latest.get(name) for name in ("instance_id", "status", "summary")}


def _object_in(payloads: Sequence[Any]) -> dict[str, Any]:
    return payloads[0] if payloads and isinstance(payloads[0], dict) else {}


def _as_json(payloads: Sequence[Any]) -> str:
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
