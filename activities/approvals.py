"""The Approval workflow's one activity: check the payload, run the engine, report the state."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy.exc import IntegrityError
from temporalio import activity

from ntf.approvals.commands import DECISIONS, Command, Source, WorkflowStart
from ntf.approvals.rules.handlers.callbacks import needs_workflow
from ntf.approvals.writing.engine import Engine, Outcome
from ntf.approvals.writing.progress import open_tasks, progress_of
from ntf.approvals.writing.refusals import report_failure
from ntf.approvals.writing.signals import OUTBOX_KIND, RELAY_AFTER, Signal
from ntf.errors import Invalid, NotFound, NtfError, Suspended, Unavailable
from ntf.outbox.entries import enqueue
from ntf.runtime import Runtime
from ntf.values import printable
from ntf_client.calls import Address
from ntf_client.payloads import OPEN_TASKS, workflow_id
from workflows.approval import APPLY, Progress

# After an error of our own. Without it a failing tick would repeat as fast as it can.
PAUSE_SECONDS = 900


class ApprovalActivities:
    def __init__(self, runtime: Runtime) -> None:
        self._db = runtime.db

    @activity.defn(name=APPLY)
    async def apply(
        self, kind: str, given: str, signal: str | None, command_id: str | None
    ) -> Progress:
        """Raises only what is worth retrying for ever. Anything else fails this one command."""
        payloads = []
        with suppress(RecursionError):
            payloads = json.loads(given)
        try:
            address = _address(activity.info().workflow_id or "", kind, payloads)
        except Invalid as error:
            return Progress(refusal=error.as_json())
        try:
            if kind == "act" and signal is None and _asks_for_tasks(payloads):
                return await self._with_open_tasks(address)
            return await self._in_transaction(address, kind, payloads, signal, command_id)
        except Suspended as error:
            return Progress(refusal=error.as_json(), suspended=True)
        except Unavailable:
            raise
        except NtfError as error:
            return Progress(refusal=error.as_json())  # no such tenant, or no such instance
        except Exception as error:
            # A worker of the first release, which takes no lock to start, has just saved it.
            if isinstance(error, IntegrityError) and activity.info().attempt < 5:
                raise Unavailable("Another attempt is saving this instance.") from None
            refusal = (await report_failure(self._db, address, kind, error)).as_json()
        if kind in ("start", "act"):
            # The instance's deadline and handler must not wait for someone's failed command.
            with suppress(Exception):
                return replace(await self._in_transaction(address, "look"), refusal=refusal)
        return Progress(done=False, wait=PAUSE_SECONDS, refusal=refusal)

    async def _with_open_tasks(self, address: Address) -> Progress:
        async with self._db.tenant(address.tenant) as tx:
            change = (await Engine(tx, address.request_type, address.subject).look()).change
        if change is None:
            raise NotFound("There is no such request.")
        return replace(progress_of(address.tenant, change), tasks=open_tasks(change.instance))

    async def _in_transaction(self, address: Address, kind: str, *work: Any) -> Progress:
        async with self._db.tenant(address.tenant) as tx:
            engine = Engine(tx, address.request_type, address.subject, Source.TEMPORAL)
            outcome = await (engine.look() if kind == "look" else _run(engine, kind, *work))
            change = outcome.change
            if kind == "start" and outcome.refusal and change and needs_workflow(change.instance):
                # A refused input fails its run, and takes along any signal that the run was sent.
                later = tx.now + RELAY_AFTER
                await enqueue(
                    tx, OUTBOX_KIND, Signal.after(address, change).as_json(), not_before=later
                )
        progress = progress_of(address.tenant, change) if change else Progress()
        return replace(progress, refusal=outcome.refusal, created=outcome.created)


def _address(own_id: str, kind: str, payloads: list[Any]) -> Address:
    if match := re.fullmatch(r"([a-z0-9_.-]+)/([a-z0-9_.-]+)/([^\0]+)", own_id):
        return Address(*match.groups())
    if kind == "start":
        _parse_start(own_id, payloads)
    raise Invalid("The workflow's id must be {tenant}/{request_type}/{subject}.")


def _parse_start(own_id: str, payloads: list[Any]) -> WorkflowStart:
    start = WorkflowStart.parse(_only_object(payloads))
    expected = workflow_id(start.tenant, start.request_type, start.subject)
    if own_id != expected:
        raise Invalid(f"For this input the workflow's id must be {expected!r}.", code="wrong_id")
    return start


def _only_object(payloads: list[Any]) -> dict[str, Any]:
    if len(payloads) != 1 or not isinstance(payloads[0], dict):
        raise Invalid("The input must be one JSON object.")
    return payloads[0]


def _asks_for_tasks(payloads: list[Any]) -> bool:
    return any(isinstance(one, dict) and one.get("command") == OPEN_TASKS for one in payloads)


def _parse_signal(name: str, payloads: list[Any], command_id: str) -> Command:
    if name not in DECISIONS:
        raise Invalid(f"There is no such signal. Send one of {', '.join(DECISIONS)}.")
    given = _only_object(payloads)
    ours = {"command": name, "command_id": given.get("command_id") or command_id}
    return Command.parse(given | ours)


async def _run(
    engine: Engine, kind: str, payloads: list[Any], signal: str | None, command_id: str | None
) -> Outcome:
    if kind == "tick":
        return await engine.tick()
    if kind == "abort":
        return await engine.abort()
    if kind == "handled":
        number, error = payloads
        return await engine.report_handler(number, error and printable(error, 500))
    if signal is not None and command_id:
        try:
            command = _parse_signal(signal, payloads, command_id)
        except Invalid as error:
            return await engine.refuse_signal(printable(signal, 50), error, command_id)
        unkeyed = command.command_id == command_id
        return await engine.act(command, record_refusal=True, unkeyed=unkeyed)

    try:
        asked = (
            _parse_start(engine.address.workflow_id, payloads)
            if kind == "start"
            else Command.parse(_only_object(payloads))
        )
    except Invalid as error:
        if kind == "start":
            await engine.refuse_start(error)
        return Outcome((await engine.look()).change, error.as_json())
    if isinstance(asked, Command):
        return await engine.act(asked)
    return await engine.start(asked, asked.command_id)
