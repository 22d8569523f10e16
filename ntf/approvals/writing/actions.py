"""Changing instances for the API and the console: commit first, then tell the workflow."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains.proposals import ISSUERS, PROPOSAL
from ntf.approvals.commands import Command, Cut, Decision, Move, Source, Start, When
from ntf.approvals.models import InstanceView
from ntf.approvals.reading.instances import view_instance
from ntf.approvals.reading.visibility import READABLE, WITH_VISIBILITY, viewer
from ntf.approvals.rules.state import GroupKey
from ntf.approvals.setup.raising import check_may_raise, check_may_revise
from ntf.approvals.writing import store
from ntf.approvals.writing.callers import actor_of, command_id_of, command_of, require_writer
from ntf.approvals.writing.engine import Engine, Outcome
from ntf.approvals.writing.refusals import report_failure
from ntf.approvals.writing.signals import Signal, Signaller
from ntf.db import Tx
from ntf.errors import Forbidden, NotFound, NtfError, Unavailable, from_json
from ntf.phrases import Phrase
from ntf.runtime import Runtime

Session = Callable[[], AbstractAsyncContextManager[tuple[Tx, Caller]]]
# Checks the caller's permission, and says which instance is to be asked what.
Ask = Callable[[Tx, Caller], Awaitable[tuple[Engine, Start | Command]]]

_BULK_AT_ONCE = 3

_TASK = sa.text("""
    SELECT i.id, i.request_type, i.subject, t.assignee FROM ntf.tasks t,
    LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i WHERE t.id = :id
""")
# A delegate who comes too late can no longer read the request, but is told who closed the task.
_WAS_DELEGATED = sa.text(f"""
    {WITH_VISIBILITY} SELECT t.id FROM ntf.tasks t JOIN reach r ON r.holder = t.assignee
    WHERE t.id = :id AND t.closed_at IS NOT NULL AND r.request_type = :request_type
""")


class BulkResult(BaseModel):
    task_id: UUID
    status: int = 200
    code: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Actions:
    """What one caller can ask of instances. `key` makes the call safe to repeat."""

    runtime: Runtime
    session: Session
    source: Source
    key: str | None = None
    # Is given the instance that will be answered, before its transaction ends.
    on_view: Callable[[Tx, InstanceView], Awaitable[None]] | None = None

    async def start(self, start: Start) -> tuple[InstanceView, bool]:
        """The instance, and whether this call created it."""

        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Start]:
            require_writer(caller)
            if caller.person and start.initiator not in (None, caller.person):
                raise Forbidden("A person cannot name someone else as the initiator.")
            await check_may_raise(tx, caller, start.request_type)
            engine = Engine(tx, start.request_type, start.subject, self.source)
            return engine, start.model_copy(update={"initiator": caller.person or start.initiator})

        return await self.carry_out(ask)

    async def decide(
        self,
        task_id: UUID,
        decision: Decision,
        comment: str | None = None,
        lines: Sequence[Cut] = (),
    ) -> InstanceView:
        ask = self._decision(task_id, decision, comment, self.key, lines)
        return (await self.carry_out(ask))[0]

    async def decide_many(
        self, task_ids: Sequence[UUID], decision: Decision, comment: str | None = None
    ) -> list[BulkResult]:
        """Each in a transaction of its own, so that none waits for another's lock."""
        async with self.session() as (_, caller):
            command_of(
                caller, None, command=decision, actor=caller.require_person(), comment=comment
            )
        slots = asyncio.Semaphore(_BULK_AT_ONCE)
        signals: list[Signal] = []
        outage: list[Unavailable] = []

        async def decide(task_id: UUID) -> BulkResult:
            ask = self._decision(task_id, decision, comment, self.key and f"{self.key}/{task_id}")
            try:
                async with slots:
                    # Otherwise 200 items would each wait out the same outage in turn.
                    if outage:
                        raise outage[0]
                    outcome, _ = await self._commit(ask, view=False)
            except NtfError as error:
                if isinstance(error, Unavailable):
                    outage.append(error)
                return BulkResult(task_id=task_id, **error.as_json())
            signals.extend(filter(None, [outcome.signal]))
            return BulkResult(task_id=task_id)

        results = await asyncio.gather(*map(decide, task_ids))
        await self.runtime.resource(Signaller).send(*signals)
        return results

    async def move(
        self,
        instance_id: UUID,
        move: Move,
        *,
        context: dict[str, Any] | None = None,
        title: str | None = None,
        comment: str | None = None,
        actor: str | None = None,
        precondition: Callable[[Tx, Caller], Awaitable[None]] | None = None,
    ) -> InstanceView:
        """A service may say for which `actor` it moves. `precondition` runs under the lock."""

        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            require_writer(caller)
            engine = await self._instance(tx, caller, instance_id)
            by = actor_of(caller, actor)
            if move in ("edit", "resubmit"):
                await check_may_revise(tx, caller, engine.request_type)
            said = {"actor": by, "context": context, "comment": comment}
            command = command_of(caller, self.key, command=move, title=title, **said)
            if precondition:
                loaded = await store.load(
                    tx, engine.request_type, engine.subject, command.command_id
                )
                # A repeat gets its first answer, though it is what changed the request.
                if not (loaded and loaded.receipt):
                    await precondition(tx, caller)
            return engine, command

        return (await self.carry_out(ask))[0]

    async def add_approver(
        self, task_id: UUID, person: str, when: When, comment: str
    ) -> InstanceView:
        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            caller.require_person()
            engine = await self.engine_of_task(tx, caller, task_id)
            said = {"task_id": task_id, "person": person, "when": when, "comment": comment}
            return engine, command_of(caller, self.key, command="add_approver", **said)

        return (await self.carry_out(ask))[0]

    async def set_watching(self, instance_id: UUID, person: str, watching: bool) -> InstanceView:
        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            if caller.person is None:
                caller.require(Permission.TENANT_MANAGE)
            engine = await self._instance(tx, caller, instance_id)
            said = {"command": "watch" if watching else "unwatch", "person": person}
            return engine, command_of(caller, self.key, **said)

        return (await self.carry_out(ask))[0]

    async def reassign(self, task_id: UUID, to: str, comment: str) -> InstanceView:
        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            caller.require(Permission.TASK_REASSIGN)
            engine = await self.engine_of_task(tx, caller, task_id)
            said = {"task_id": task_id, "to": to, "comment": comment}
            return engine, command_of(caller, self.key, command="reassign", **said)

        return (await self.carry_out(ask))[0]

    async def assign(
        self,
        instance_id: UUID,
        to: str,
        comment: str,
        step: int | str | None = None,
        group: GroupKey | None = None,
    ) -> InstanceView:
        """`step` and `group` say which, where several are blocked."""
        said = {"to": to, "comment": comment, "step": step, "group": group}
        return await self._repair(instance_id, command="assign", **said)

    async def retry_handler(self, instance_id: UUID, comment: str) -> InstanceView:
        return await self._repair(instance_id, command="retry_handler", comment=comment)

    async def release_handler(self, instance_id: UUID, comment: str) -> InstanceView:
        return await self._repair(instance_id, command="release_handler", comment=comment)

    async def dismiss_handler(self, instance_id: UUID, comment: str) -> InstanceView:
        return await self._repair(instance_id, command="dismiss_handler", comment=comment)

    async def _repair(self, instance_id: UUID, **said: Any) -> InstanceView:
        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            caller.require(Permission.TENANT_MANAGE)
            engine = await self._instance(tx, caller, instance_id)
            return engine, command_of(caller, self.key, **said)

        return (await self.carry_out(ask))[0]

    def _decision(
        self,
        task_id: UUID,
        decision: Decision,
        comment: str | None,
        key: str | None,
        lines: Sequence[Cut] = (),
    ) -> Ask:
        """Whether the caller may decide is for the rules to say, under the instance's lock."""

        async def ask(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
            caller.require_person()
            engine = await self.engine_of_task(tx, caller, task_id)
            if engine.request_type == PROPOSAL and decision == "approve":
                await _check_issuers(engine, caller)
            said = {"task_id": task_id, "comment": comment, "lines": lines or None}
            return engine, command_of(caller, key, command=decision, **said)

        return ask

    async def carry_out(self, ask: Ask) -> tuple[InstanceView, bool]:
        outcome, view = await self._commit(ask, view=True)
        if outcome.signal:
            await self.runtime.resource(Signaller).send(outcome.signal)
        assert view
        return view, outcome.created

    async def _commit(self, ask: Ask, *, view: bool) -> tuple[Outcome, InstanceView | None]:
        """A refusal is raised only once its receipt or event has been committed."""
        engine = seen = None
        try:
            async with self.session() as (tx, caller):
                engine, asked = await ask(tx, caller)
                if isinstance(asked, Start):
                    command_id = command_id_of(caller, self.key)
                    outcome = await engine.start(
                        asked, command_id, by_person=bool(caller.person), service=caller.service
                    )
                else:
                    outcome = await engine.act(asked, unkeyed=not self.key)
                if view and outcome.change and not outcome.refusal:
                    seen = await view_instance(tx, outcome.change.instance.id, caller.person)
                    if self.on_view:
                        await self.on_view(tx, seen)
        except NtfError:
            raise
        except Exception as error:
            if engine is None:
                raise
            kind = "start" if isinstance(asked, Start) else "act"
            raise await report_failure(self.runtime.db, engine.address, kind, error) from None
        if outcome.refusal:
            raise from_json(outcome.refusal)
        return outcome, seen

    async def _instance(self, tx: Tx, caller: Caller, instance_id: UUID) -> Engine:
        found = await tx.first(READABLE, viewer(tx, caller) | {"id": instance_id})
        if found is None:
            raise NotFound("There is no such request.")
        return Engine(tx, found.request_type, found.subject, self.source)

    async def engine_of_task(self, tx: Tx, caller: Caller, task_id: UUID) -> Engine:
        task, me = await tx.first(_TASK, {"id": task_id}), viewer(tx, caller)
        if task is None or (
            task.assignee != caller.person
            and not await tx.first(READABLE, me | {"id": task.id})
            and not await tx.first(
                _WAS_DELEGATED, me | {"id": task_id, "request_type": task.request_type}
            )
        ):
            raise NotFound("There is no such task.")
        return Engine(tx, task.request_type, task.subject, self.source)


async def _check_issuers(engine: Engine, caller: Caller) -> None:
    """Whoever issues a token can use it, so one that a proposer issued shows no second admin."""
    change = (await engine.look()).change
    assert change
    proposers = {change.instance.requester, *change.instance.context.get(ISSUERS, ())}
    if proposers.intersection(caller.issuers):
        message = Phrase(
            "Your token was issued by someone who had a hand in this proposal. "
            "Sign in to the console yourself to approve it."
        )
        raise Forbidden(message, code="issued_by_proposer")
