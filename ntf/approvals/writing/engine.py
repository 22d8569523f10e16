"""One command, one transaction: lock, load, apply the rules, save. Every way in calls this."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.commands import Command, Source, Start
from ntf.approvals.rules import clock
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import requests
from ntf.approvals.rules.commands.apply import apply
from ntf.approvals.rules.commands.decisions import TaskClosed
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.handlers import callbacks
from ntf.approvals.rules.state import Instance, Kind
from ntf.approvals.writing import refusals, store
from ntf.approvals.writing.lookups import Scope, load_facts
from ntf.approvals.writing.signals import Signal
from ntf.approvals.writing.store import Loaded, Receipt
from ntf.attachments import attaching
from ntf.attachments.models import Place
from ntf.db import Tx
from ntf.errors import Conflict, Forbidden, Invalid, NotFound, NtfError
from ntf.ids import new_id
from ntf.limits import budget
from ntf.outbox.entries import emit, enqueue
from ntf.phrases import Phrase
from ntf_client.calls import Address

PROPOSAL_ENDED = "proposal"  # An outbox kind.

_AUDITED = {
    "assign": "request.assigned",
    "reassign": "request.reassigned",
    "withdraw": "request.withdrawn",
    "retry_handler": "handler.retried",
    "release_handler": "handler.released",
    "dismiss_handler": "handler.dismissed",
}


@dataclass(frozen=True)
class Outcome:
    """The instance as it now stands, if there is one, and any refusal."""

    change: Change | None
    refusal: dict[str, Any] | None = None
    created: bool = False
    signal: Signal | None = None  # in the outbox, and worth sending as soon as that commits


@dataclass(frozen=True)
class Engine:
    """Acts on the one instance that a request type and a subject identify."""

    tx: Tx
    request_type: str
    subject: str
    source: Source | None = None

    @property
    def address(self) -> Address:
        return Address(self.tx.tenant, self.request_type, self.subject)

    @property
    def _outside_workflow(self) -> bool:
        return self.source not in (None, Source.TEMPORAL)

    async def start(
        self,
        start: Start,
        command_id: str | None = None,
        *,
        by_person: bool = False,
        service: str | None = None,
        proposing: bool = False,
    ) -> Outcome:
        """Creates the instance, or finds that the same request has created it already."""
        if self.request_type == PROPOSAL and not proposing:
            message = Phrase("Only NTF raises requests of this type.")
            return Outcome(None, Forbidden(message, code="built_in").as_json())
        initiator = start.initiator or start.requester
        loaded = await store.load(self.tx, self.request_type, self.subject, command_id)
        if loaded and loaded.instance:
            change = self._bare(loaded)
            if await refusals.differs(self.tx, start, change.instance):
                message = Phrase(
                    "The subject %(name)r was already started with other content.",
                    name=self.subject,
                )
                return Outcome(change, Conflict(message, code="subject_taken").as_json())
            return Outcome(change, created=loaded.receipt is not None)
        try:
            if loaded is None or loaded.retired:
                raise await refusals.unknown_type(self.tx, self.request_type, retired=bool(loaded))
            instance = Instance(
                new_id(),
                self.request_type,
                self.subject,
                start.requester,
                initiator,
                loaded.version,
                loaded.now,
                start.title,
                start.cancellable_until,
                context=start.context,
            )
            change = await self._change(loaded, instance)
            await budget.run(lambda: requests.start(change, start.context))
            files = await self._files(change, initiator, service)
            await attaching.attach(self.tx, instance, files)
        except (Invalid, Forbidden) as error:
            if by_person:  # They read the answer, so there is nobody to tell.
                return Outcome(None, error.as_json())
            # Whoever the event names is told, so it must not let anyone write to anyone.
            unproven = isinstance(error, Forbidden) or loaded is None or loaded.retired
            stranger = unproven and initiator != start.requester
            return await self.refuse_start(error, None if stranger else start.requester, initiator)
        signal = Signal.after(self.address, change) if self._outside_workflow else None
        receipt = Receipt(command_id, "start") if command_id else None
        await store.save(self.tx, change, receipt, signal, by_person=by_person)
        return Outcome(change, created=True, signal=signal)

    async def refuse_start(
        self, error: NtfError, requester: str | None = None, initiator: str | None = None
    ) -> Outcome:
        """Stores nothing but the event, so the subject stays free."""
        about = {"request_type": self.request_type, "subject": self.subject}
        parties = {"requester": requester, "initiator": initiator}
        cause = {"code": error.code, "reason": error.message}
        await emit(self.tx, "ntf.instance.refused", about | parties | cause)
        return Outcome(None, error.as_json())

    async def act(
        self, command: Command, *, record_refusal: bool = False, unkeyed: bool = False
    ) -> Outcome:
        """A signal's sender hears no answer, so its refusal goes in the timeline."""
        loaded = await self._load(command.command_id)
        assert loaded.instance
        asked = command.model_dump_json(exclude={"command_id"}, exclude_none=True)
        digest = hashlib.sha256(asked.encode()).hexdigest()[:32]
        if loaded.receipt and loaded.receipt.digest == digest:
            return Outcome(self._bare(loaded), loaded.receipt.refusal)
        if loaded.receipt:
            own_id = f"{command.command_id}-{digest}"
            if unkeyed:  # A signal's ordinal can come round again after a reset.
                another = command.model_copy(update={"command_id": own_id})
                return await self.act(another, record_refusal=record_refusal, unkeyed=True)
            reused = Conflict("This command_id was used for another command.", code="id_reused")
            if record_refusal:
                return await self.refuse_signal(command.command, reused, own_id)
            return Outcome(self._bare(loaded), reused.as_json())

        change = await self._change(loaded, loaded.instance, command)
        refusal = None
        try:
            files: set[UUID] = set()
            if command.command in ("edit", "resubmit"):
                edited = change.instance.context if command.context is None else command.context
                files = await self._files(change, command.actor, command.service, edited)
            elif command.attachments:
                sender = self._sender(command.actor, command.service)
                files = await attaching.in_comment(
                    self.tx, sender, change.instance, command.attachments
                )
            await budget.run(lambda: apply(change, command))
            place = Place.COMMENT if command.attachments else Place.CONTEXT
            await attaching.attach(self.tx, change.instance, files, place)
        except NtfError as error:
            if isinstance(error, TaskClosed):
                error = await refusals.task_closed(self.tx, error, change.instance, command)
            refusal = error.as_json()
            if record_refusal:
                reason = Phrase(
                    "%(action)s: %(problem)s", action=command.command, problem=error.message
                )
                change.record(Kind.REFUSED, actor=command.by, reason=reason)
        receipt = (
            Receipt(command.command_id, digest, refusal, unkeyed) if command.command_id else None
        )
        if not refusal:
            await self._audit(change, command)
            await self._follow_up(change)
        unheard = self._outside_workflow and not refusal
        signal = Signal.after(self.address, change, command) if unheard else None
        await store.save(self.tx, change, receipt, signal)
        return Outcome(change, refusal, signal=signal)

    async def refuse_signal(self, name: str, error: NtfError, command_id: str) -> Outcome:
        """For one that cannot reach the rules, being malformed or under another's id."""
        loaded = await self._load(command_id)
        change = self._bare(loaded)
        if loaded.receipt is None:
            change.record(Kind.REFUSED, reason=f"{name}: {error.message}")
            receipt = Receipt(command_id, "malformed", error.as_json(), unkeyed=True)
            await store.save(self.tx, change, receipt)
        return Outcome(change, error.as_json())

    async def tick(self) -> Outcome:
        """Follows the directory, and applies whatever is due by the database's clock."""
        return Outcome(await self._apply_rule(await self._load(), clock.tick))

    async def abort(self) -> Outcome:
        change = await self._apply_rule(await self._load(), requests.abort)
        await self._follow_up(change)
        return Outcome(change)

    async def report_handler(self, number: int, error: str | None) -> Outcome:
        change = self._bare(await self._load())
        callbacks.report(change, number, error)
        if change.entries:
            await store.save(self.tx, change)
        return Outcome(change)

    async def look(self) -> Outcome:
        """Needs no lock: whoever changes the instance next sends a signal of their own."""
        loaded = await store.load(self.tx, self.request_type, self.subject, lock=False)
        return Outcome(self._bare(loaded) if loaded and loaded.instance else None)

    async def _follow_up(self, change: Change) -> None:
        """A proposal has no module to call back: NTF itself acts on how it ended."""
        if self.request_type == PROPOSAL and change.instance.status.final:
            await enqueue(self.tx, PROPOSAL_ENDED, {"instance_id": str(change.instance.id)})

    async def _audit(self, change: Change, command: Command) -> None:
        """What an admin does to someone else's request. The timeline has their reason."""
        instance, action = change.instance, _AUDITED.get(command.command)
        own = command.actor in (None, instance.requester, instance.initiator)
        if action is None or (command.command == "withdraw" and own):
            return
        moved = change.changed_tasks.get(command.task_id) if command.task_id else None
        about = {
            "request_type": self.request_type,
            "instance_id": str(instance.id),
            "requester": instance.requester,
            "replaces": moved and moved.assignee,
            "assignee": command.to,
        }
        by = Caller(self.tx.tenant, command.actor, command.service)
        known = {name: value for name, value in about.items() if value}
        await audit.record(self.tx, by, action, self.subject, **known)

    async def _load(self, command_id: str | None = None) -> Loaded:
        loaded = await store.load(self.tx, self.request_type, self.subject, command_id)
        if loaded is None or loaded.instance is None:
            raise NotFound(
                Phrase(
                    "There is no %(request_type)s request about %(name)r.",
                    request_type=self.request_type,
                    name=self.subject,
                )
            )
        return loaded

    async def _apply_rule(self, loaded: Loaded, rule: Callable[[Change], None]) -> Change:
        assert loaded.instance
        before = store.STATE.dump_json(loaded.instance)
        change = await self._change(loaded, loaded.instance)
        rule(change)
        if store.STATE.dump_json(change.instance) != before:
            await store.save(self.tx, change)
        return change

    async def _change(
        self, loaded: Loaded, instance: Instance, command: Command | None = None
    ) -> Change:
        change, scope = self._bare(replace(loaded, instance=instance)), Scope()
        chain, filing = loaded.chain, None
        if not instance.revision:
            filing = loaded.registration.filing(instance.requester, instance.context, chain)
        elif command and command.command in ("edit", "resubmit"):
            context = instance.context if command.context is None else command.context
            filing = requests.revised_filing(change, context)
            if any(step.keep_approval for step in chain.flat):
                change.past = await store.past_of(self.tx, instance)
        scope.add_instance(instance, chain, filing)
        scope.actors.update(
            filter(None, [command.actor, command.to, command.person] if command else ())
        )
        scope.people.update(entry.actor for entry in change.past if entry.actor)
        change.facts = await load_facts(replace(self.tx, now=change.now), scope)
        change.source = self.source
        return change

    async def _files(
        self,
        change: Change,
        person: str | None,
        service: str | None,
        edited: dict[str, Any] | None = None,
    ) -> set[UUID]:
        instance, schema = change.instance, change.registration.context_schema
        sender = self._sender(person, service)
        return await attaching.in_context(self.tx, sender, instance, schema, edited)

    def _sender(self, person: str | None, service: str | None) -> attaching.Sender:
        """A service attaches its own uploads, or those of whom it acts for."""
        names = [person, service and f"service:{service}"]
        return attaching.Sender(names, any_service=self.source is Source.TEMPORAL)

    def _bare(self, loaded: Loaded) -> Change:
        """For a change that does not depend on the directory."""
        assert loaded.instance
        facts = Facts(self.tx.settings, ())
        return Change(loaded.instance, loaded.chain, loaded.registration, facts, loaded.now)
