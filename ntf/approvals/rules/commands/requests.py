"""The requester's moves: starting, revising, withdrawing and cancelling."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.cancel_windows import CancelWindow
from ntf.approvals.chains import Chain, Step
from ntf.approvals.commands import Command
from ntf.approvals.rules import steps
from ntf.approvals.rules.automatic import Verdict
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import keeping
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.routing.expressions import Expressions, Filing
from ntf.approvals.rules.routing.plans import Plan, check_counterpart, plan
from ntf.approvals.rules.state import Group, Instance, Kind
from ntf.conditions import InvalidCondition, check_condition, reads, reads_the_same
from ntf.errors import Conflict, Forbidden, Invalid
from ntf.limits.budget import TooCostly
from ntf.phrases import Phrase
from ntf.schemas import check_data, same
from ntf_client.payloads import Status


def start(change: Change, context: dict[str, Any]) -> None:
    instance = change.instance
    check_parties(change.facts, instance.requester, instance.initiator)
    _new_revision(change, _judge(change, context), context, instance.initiator)
    change.record(Kind.STARTED, actor=instance.initiator, context=context)
    change.emit("ntf.instance.started")
    steps.advance(change)


def check_parties(facts: Facts, requester: str, initiator: str) -> None:
    for field, person in (("requester", requester), ("initiator", initiator)):
        if person not in facts.people:
            problem = Phrase("there is no person %(name)r", name=person)
            raise Invalid.field(field, problem, code="unknown_person")
    if facts.people[requester].status == "INACTIVE":
        problem = Phrase("%(person)s is not active", person=requester)
        raise Invalid.field("requester", problem, code="inactive_person")
    if initiator != requester and not _may_file_for(facts, initiator, requester):
        permission = "ntf.instance.create_on_behalf"
        message = Phrase(
            "%(person)s needs the permission %(permission)s over %(other_person)s.",
            person=initiator,
            permission=permission,
            other_person=requester,
        )
        raise Forbidden(message, permission=permission)


def check_fit(chain: Chain, schema: dict[str, Any] | None, context: Mapping[str, Any]) -> None:
    """Of the context and the chain's conditions to the type's schema."""
    if schema:
        check_data(schema, context, "context")
    chain.check_conditions(schema)


def _may_file_for(facts: Facts, initiator: str, requester: str) -> bool:
    return facts.active(initiator) and (
        initiator in facts.managers(requester)
        or facts.holds(initiator, ("hr_manager", "hr_admin"), over=requester)
    )


def revise(change: Change, command: Command) -> None:
    instance = change.instance
    _check_actor(change, command)
    check_open(change)
    if command.command == "resubmit" and instance.status is not Status.SENT_BACK:
        raise Conflict("Only a request that was sent back is resubmitted.", code="not_sent_back")
    context = instance.context if command.context is None else command.context
    made, note = _judge_again(change, context)
    if context.get("counterpart") != instance.context.get("counterpart"):
        check_counterpart(change.chain, made)
    kept = keeping.earlier_approvals(
        change.chain, change.past, instance.initiator, instance.revision + 1, context
    )

    former_title = None
    if command.title not in (None, instance.title or ""):
        former_title, instance.title = instance.title or "", command.title or None
    steps.leave_steps(change, Phrase("replaced by a new revision"), command.by)
    _new_revision(change, made, context, command.by)
    instance.earlier_approvals = kept
    change.record(
        Kind.REVISED,
        actor=command.by,
        comment=command.comment,
        context=context,
        reason=note,
        former_title=former_title,
    )
    change.emit("ntf.instance.revised", actor=command.by)
    steps.advance(change)


def withdraw(change: Change, command: Command) -> None:
    facts, actor = change.facts, command.actor or ""
    by_admin = facts.active(actor) and facts.holds(actor, ADMIN_ROLES)
    if not by_admin or facts.active(change.instance.requester):
        _check_actor(change, command)
    check_open(change)
    _end(change, Kind.WITHDRAWN, Verdict(command.by, comment=command.comment))


def cancel(change: Change, command: Command) -> None:
    instance, window = change.instance, change.registration.cancel_window
    until = cancellable_until(instance, window, change.facts.settings.zone)
    _check_actor(change, command)
    if instance.status is not Status.APPROVED:
        check_open(change)
        raise Conflict("The request is not approved yet; withdraw it.", code="not_approved")
    if until is None or change.now > until:
        message = (
            Phrase("The request could be cancelled only until %(time)s.", time=until)
            if until
            else Phrase("The request could be cancelled only before its approval.")
        )
        raise Conflict(message, code="not_cancellable")
    _end(change, Kind.CANCELLED, Verdict(command.by, comment=command.comment))


def cancellable_until(
    instance: Instance, window: CancelWindow | None, zone: ZoneInfo
) -> datetime | None:
    """The type's window is read as it is today, so changing it reaches earlier requests too."""
    if instance.cancellable_until or window is None:
        return instance.cancellable_until
    approved_at = instance.closed_at if instance.status is Status.APPROVED else None
    return window.end(instance.context, approved_at, zone)


def abort(change: Change) -> None:
    """An operator cancelled the workflow. A decision that has been made stands."""
    if not change.instance.status.final:
        _end(
            change,
            Kind.CANCELLED,
            Verdict(reason=Phrase("An operator cancelled the workflow")),
        )


def _end(change: Change, kind: Kind, verdict: Verdict) -> None:
    change.record(kind, **vars(verdict))
    steps.finish(change, Status.CANCELLED, verdict)


def revised_filing(change: Change, context: Mapping[str, Any]) -> Filing:
    """A request that was raised with no lines goes on without them."""
    instance = change.instance
    filing = change.registration.filing(instance.requester, context, change.chain)
    return replace(filing, lines=instance.lines and (filing.lines or instance.lines))


def _judge(change: Change, context: Mapping[str, Any]) -> Plan:
    chain, type = change.chain, change.registration
    check_fit(chain, type.context_schema, context)
    made = plan(chain, type.filing(change.instance.requester, context, chain), change.facts)
    check_counterpart(chain, made)
    return made


def _judge_again(change: Change, context: Mapping[str, Any]) -> tuple[Plan, str | None]:
    """The steps of a new revision, and a note of any that apply only for want of an answer.

    An open request must be able to finish, though its chain or its stored context would refuse a
    start today. So only what the requester has changed is held against them.
    """
    schema, stored = change.registration.context_schema, change.instance.context
    filing, note = revised_filing(change, context), None

    def holds(step: Step, group: Group | None) -> bool:
        nonlocal note
        if (condition := step.condition) is None:
            return True
        try:
            check_condition(condition, "condition", schema)
            return Expressions.of(change.facts, filing).holds(step, group)
        except Invalid as error:
            # What a condition says of a group, or of the person, is not in the context's fields.
            own = not group and not (filing.sees_requester and reads(condition, "requester"))
            unchanged = own and reads_the_same(condition, context, stored)
            if not (isinstance(error, InvalidCondition) or unchanged):
                raise
            note = Phrase("A condition cannot be judged, so its step applies.")
            return True

    try:
        if schema:
            check_data(schema, context, "context")
    except TooCostly:
        if not same(context, stored):
            raise
    made = plan(change.chain, filing, change.facts, holds)
    return made, note


def _new_revision(change: Change, made: Plan, context: dict[str, Any], by: str) -> None:
    instance = change.instance
    instance.revision += 1
    instance.context, instance.submitted_by, instance.status = context, by, Status.RUNNING
    instance.additions, instance.notified_steps = 0, []
    made.adopt(instance, change.chain)


def _check_actor(change: Change, command: Command) -> None:
    """The requester may, and so may the initiator for as long as they could file it again."""
    instance, actor = change.instance, command.actor
    if actor is None:
        return
    if actor == instance.requester:
        allowed = change.facts.people[actor].status != "INACTIVE"
    else:
        could_file = _may_file_for(change.facts, actor, instance.requester)
        allowed = actor == instance.initiator and could_file
    if not allowed:
        message = Phrase(
            "Only the requester or the initiator can %(action)s this, not %(person)s.",
            action=command.command,
            person=actor,
        )
        raise Forbidden(message, code="not_the_requester")


def check_open(change: Change) -> None:
    status = change.instance.status
    if status.final:
        message = Phrase("The request is already %(status)s.", status=status.lower())
        raise Conflict(message, code="instance_closed")
