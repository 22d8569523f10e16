"""Approval limits. What is said of them gives no figure, since few may read person fields."""

from decimal import Decimal

from ntf.approvals.chains import Step
from ntf.approvals.rules.facts import Facts
from ntf.approvals.rules.state import OpenStep, Part, Seat
from ntf.phrases import Phrase
from ntf.values import amounts

TOO_LOW = Phrase("has a limit below the amount")


def limit_of(facts: Facts, person: str, step: Step) -> Decimal:
    arguments = step.resolver_args
    known = facts.people.get(person)
    value = known.attributes.get(arguments.field or "") if known else None
    if arguments.limits is not None and value is not None:
        value = arguments.limits.get(as_key(value))
    return amounts.exact(value) if amounts.is_number(value) else Decimal()


def covers(facts: Facts, person: str, step: Step, part: Part) -> bool:
    """Always, on a step that has no amount."""
    return part.amount is None or limit_of(facts, person, step) >= amounts.exact(part.amount)


def on_the_way(facts: Facts, requester: str, step: Step, part: Part, seat: Seat) -> bool:
    """Whether a seat is that of a manager below the one who can end the step. It needs no limit."""
    manager = seat.replaces or seat.owner
    return (
        step.resolver_args.ask != "FIRST_QUALIFIED"
        and not covers(facts, manager, step, part)
        and manager in facts.managers(requester)
    )


def reached_stand_in(facts: Facts, requester: str, step: Step, at: OpenStep) -> bool:
    """Whether the climb has come to a manager with the limit, who has approved as a delegate.

    Nobody fills two seats, so the step would otherwise pass over the very person it is for.
    """
    filled = {seat.filled_by: seat for seat in at.seats if seat.filled}
    passed = {person for seat in filled.values() for person in (seat.owner, seat.replaces)}
    for manager in filter(facts.active, facts.managers(requester)):
        if manager in filled:
            if filled[manager].within_limit and covers(facts, manager, step, at):
                return True
        elif manager not in passed:
            return False
    return False


def climb_of(facts: Facts, requester: str, step: Step, part: Part) -> list[str]:
    """The managers of the climb, as far as the first who can end the step."""
    climb: list[str] = []
    for manager in filter(facts.active, facts.managers(requester)):
        if covers(facts, manager, step, part):
            return [*climb, manager]
        climb += [] if step.resolver_args.ask == "FIRST_QUALIFIED" else [manager]
    return []


def as_key(value: object) -> str:
    """As a table of limits spells a field's value: 5.0 is `5`."""
    if amounts.is_number(value):
        return str(amounts.as_number(amounts.exact(value)))
    return str(value).lower() if isinstance(value, bool) else str(value)
