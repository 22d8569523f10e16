"""Bringing more people to a request: to approve it, or to watch it."""

from ntf.access.permissions import ADMIN_ROLES
from ntf.approvals.commands import Command
from ntf.approvals.rules import additions, steps, watchers
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import decisions
from ntf.approvals.rules.state import Kind, OpenStep, Seat
from ntf.errors import Conflict, Forbidden, Invalid
from ntf.phrases import Phrase

MAX_ADDED = 5  # in one revision

_ADDED = Phrase("Added by an approver")


def add_approver(change: Change, command: Command) -> None:
    instance, person, when = change.instance, command.person or "", command.when
    at, seat, task = decisions.theirs_to_decide(change, command)
    if not change.step(at).can_add:
        raise Forbidden(Phrase("Nobody can be added to this step."), code="cannot_add")
    decisions.check_not_waiting(seat)
    if instance.additions >= MAX_ADDED:
        message = Phrase("At most %(most)s approvers can be added to a request.", most=MAX_ADDED)
        raise Conflict(message, code="too_many_added")
    added = Seat(person, _ADDED, by_hand=True, added=when, added_by=command.actor)
    if objection := _objection(change, at, added):
        raise _not_eligible(person, objection)

    instance.additions += 1
    at.added.append(added)
    acting_for = None if command.actor == task.assignee else task.assignee
    said = {"actor": command.actor, "acting_for": acting_for, "comment": command.comment}
    change.record(Kind.ADDED, at, **said, person=person, added=when)
    change.emit_for_step("ntf.instance.approver_added", at, **said, person=person, when=when)
    if when == "BEFORE":
        additions.wait_for(change, at, seat, person)
        steps.advance(change)
    else:
        approval = {"command": "approve", "task_id": task.id, "comment": None}
        decisions.decide(change, command.model_copy(update=approval))


def _objection(change: Change, at: OpenStep, added: Seat) -> str | None:
    if added.owner == added.added_by:
        return Phrase("cannot add themselves")
    if objection := change.objection(at, added.owner, added):
        return objection
    if additions.needed_later(change, at, added.owner):
        return Phrase("will be asked in this step anyway")
    return None


def watch(change: Change, command: Command) -> None:
    instance, person = change.instance, command.person or ""
    if not (_is_approver(change, command.actor) or _is_admin(change, command.actor)):
        raise Forbidden(
            Phrase("Only an approver or an admin adds a watcher."), code="not_an_approver"
        )
    if person in instance.watching:
        return
    if person == instance.requester:
        raise _not_eligible(person, Phrase("is the requester"))
    if person not in change.facts.people:
        raise _not_eligible(person, Phrase("is not in the directory"))
    if not change.facts.active(person):
        raise _not_eligible(person, Phrase("is not active"))
    if len(instance.watchers) >= watchers.MAX_WATCHERS:
        raise Conflict(watchers.too_many(), code="too_many_watchers")
    watchers.admit(change, person, command.by)
    change.record(Kind.WATCHED, step=None, actor=command.by, person=person)
    change.emit("ntf.instance.watcher_added", actor=command.by, person=person)


def unwatch(change: Change, command: Command) -> None:
    instance, actor = change.instance, command.actor
    watcher = next((one for one in instance.watchers if one.person == command.person), None)
    # Once a watcher is gone, any approver may be the one who added them and is now repeating this.
    adder = actor == watcher.added_by if watcher else _is_approver(change, actor)
    if not (adder or actor == command.person or _is_admin(change, actor)):
        message = Phrase(
            "A watcher is removed by themselves, by whoever added them or by an admin."
        )
        raise Forbidden(message, code="not_the_watcher")
    if watcher is None:
        return
    instance.watchers.remove(watcher)
    change.former_watchers.add(watcher.person)
    change.record(Kind.UNWATCHED, step=None, actor=command.by, person=watcher.person)
    change.emit("ntf.instance.watcher_removed", actor=command.by, person=watcher.person)


def _is_approver(change: Change, actor: str | None) -> bool:
    instance = change.instance
    return actor in instance.decided_by or any(actor in change.able(t) for t in instance.tasks)


def _is_admin(change: Change, actor: str | None) -> bool:
    """A service's permission is checked where it comes in. Nobody is admin of their own request."""
    if actor is None:
        return True
    admin = change.facts.active(actor) and change.facts.holds(actor, ADMIN_ROLES)
    return admin and actor != change.instance.requester


def _not_eligible(person: str, objection: str) -> Invalid:
    problem = Phrase("%(person)s %(objection)s", person=person, objection=objection)
    return Invalid.field("person", problem, code="not_eligible")
