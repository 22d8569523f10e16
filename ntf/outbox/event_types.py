"""The events that NTF itself emits, and warnings about a name that looks like one and is not."""

from collections.abc import Iterable

from ntf.phrases import Phrase
from ntf.values import suggest

EVENT_TYPES = {
    "ntf.instance.started": Phrase("A request is filed"),
    "ntf.instance.revised": Phrase("A request is edited or resubmitted"),
    "ntf.instance.adjusted": Phrase("An approver cuts a request's lines"),
    "ntf.instance.approver_added": Phrase("An approver adds another"),
    "ntf.instance.step_approved": Phrase("A step that tells people is approved"),
    "ntf.instance.watcher_added": Phrase("Someone is made a watcher"),
    "ntf.instance.watcher_removed": Phrase("Someone stops watching a request"),
    "ntf.instance.moved": Phrase("A request moves to another version of its chain"),
    "ntf.instance.sent_back": Phrase("A request is sent back for changes"),
    "ntf.instance.completed": Phrase("A request is approved, rejected or cancelled"),
    "ntf.instance.blocked": Phrase("A request has no approver"),
    "ntf.instance.stuck": Phrase("A request is stuck"),
    "ntf.instance.resolved": Phrase("A request no longer needs attention"),
    "ntf.instance.refused": Phrase("A module's request is refused"),
    "ntf.task.created": Phrase("An approver is given a task"),
    "ntf.task.reminded": Phrase("An approver is reminded"),
    "ntf.task.escalated": Phrase("A task is escalated"),
    "ntf.task.reassigned": Phrase("A task is reassigned"),
    "ntf.task.delegated": Phrase("A waiting task reaches a delegate"),
    "ntf.task.resumed": Phrase("A task no longer waits for an added approver"),
    "ntf.task.closed": Phrase("A task is decided or no longer needed"),
    "ntf.comment.added": Phrase("Someone comments on a request"),
    "ntf.question.asked": Phrase("An approver asks a question"),
    "ntf.question.answered": Phrase("A question is answered"),
    "ntf.question.closed": Phrase("A question ends with no answer"),
    "ntf.delegation.started": Phrase("A delegation begins"),
    "ntf.delegation.reduced": Phrase("A delegation loses days or request types"),
    "ntf.delegation.ended": Phrase("A delegation ends early"),
    "ntf.proposal.finished": Phrase("A change that a second admin approved is made, or fails"),
    "ntf.handover.completed": Phrase("Someone receives many tasks at once"),
    "ntf.handover.blocked": Phrase("Many requests lose their approver at once"),
    "ntf.handler.failed": Phrase("A module has not taken a decision in"),
    "ntf.handler.held": Phrase("A decision is held from its module"),
    "ntf.command.failed": Phrase("An action on a request fails"),
    "ntf.outbox.parked": Phrase("Background work keeps failing"),
    "ntf.notice.action_used": Phrase("Someone uses a notice's button"),
    "ntf.message.failed": Phrase("A message cannot be delivered"),
    "ntf.message.reported": Phrase("A provider reports on a message"),
    "ntf.channel.misconfigured": Phrase("A provider refuses its credentials"),
    "ntf.channel.warning": Phrase("A provider may drop messages without saying so"),
    "ntf.channel.account_down": Phrase("A provider keeps failing"),
    "ntf.channel.cap_reached": Phrase("A channel reaches its monthly cap"),
    "ntf.channel.failing": Phrase("Many messages on a channel fail"),
    "ntf.webhook.failed": Phrase("A webhook cannot be delivered"),
}
_PREFIXES = {"ntf.*", *(f"{type.rpartition('.')[0]}.*" for type in EVENT_TYPES)}


def unknown_events(patterns: Iterable[str]) -> tuple[Phrase, ...]:
    """Of types, or prefixes such as `ntf.task.*`. Modules declare no events, so theirs pass."""
    return tuple(
        Phrase(
            "NTF has no event %(name)r, so nothing will come of it%(hint)s",
            name=pattern,
            hint=suggest(pattern.lower(), _PREFIXES if pattern.endswith("*") else EVENT_TYPES),
        )
        for pattern in dict.fromkeys(patterns)
        if pattern.partition(".")[0].lower() == "ntf"
        if pattern not in EVENT_TYPES and pattern not in _PREFIXES
    )
