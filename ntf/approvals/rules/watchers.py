"""Those who read a request and hear its outcome, without deciding it."""

from collections.abc import Iterator

from ntf.approvals.rules.change import Change
from ntf.approvals.rules.state import Kind, OpenStep, Part, ReadsAs, Watcher
from ntf.phrases import Phrase

MAX_WATCHERS = 200  # as many as one notice reaches


def admit(change: Change, person: str, added_by: str | None = None) -> None:
    change.instance.extended = True
    change.instance.watchers.append(Watcher(person, added_by))
    change.let_read(person, ReadsAs.WATCHER if added_by else ReadsAs.TOLD)


def notify(change: Change, number: int) -> None:
    """Tells those whom an approved step names. A move, which approves it again, does not."""
    instance, step, whole = change.instance, change.chain.step(number), Part(number)
    if not step.notify or step.id in instance.notified_steps:
        return
    instance.notified_steps.append(step.id or "")
    found = list(dict.fromkeys(_found(change, number)))
    known = {instance.requester, *instance.watching}
    new = [person for person in found if person not in known]
    if not found:
        change.record(Kind.NOTIFIED, whole, reason=Phrase("The step finds nobody to tell"))
    elif len(known) + len(new) > MAX_WATCHERS:
        change.record(Kind.NOTIFIED, whole, reason=too_many())
    else:
        for person in new:
            admit(change, person)
        for person in found:
            change.record(Kind.NOTIFIED, whole, person=person)
        change.emit_for_step("ntf.instance.step_approved", whole, people=found)


def too_many() -> Phrase:
    return Phrase("A request has at most %(most)s watchers", most=MAX_WATCHERS)


def _found(change: Change, number: int) -> Iterator[str]:
    """For each group, the active people in the nearest scope of each resolver."""
    groups = [part.group for part in change.instance.parts if part.step == number]
    for group in groups or [None]:
        router = change.router(OpenStep(number, group))
        for finder in router.step.notify:
            scopes = (people for people, _ in router.candidates(finder, {}))
            active = (list(filter(change.facts.active, people)) for people in scopes)
            yield from next(filter(None, active), ())
