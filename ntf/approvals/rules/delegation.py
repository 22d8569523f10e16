"""Which delegations may stand together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from ntf.errors import Invalid
from ntf.phrases import Phrase, joined


@dataclass(frozen=True)
class Span:
    """A delegation over a stretch of time. No request types means all of them."""

    delegator: str
    delegate: str
    starts_at: datetime
    ends_at: datetime
    request_types: frozenset[str] | None

    def shared_with(self, other: "Span") -> "Span | None":
        """`other`, cut down to the time and the types that both cover."""
        ours, theirs = self.request_types, other.request_types
        types = theirs if ours is None else ours if theirs is None else ours & theirs
        starts_at, ends_at = max(self.starts_at, other.starts_at), min(self.ends_at, other.ends_at)
        if starts_at >= ends_at or types == frozenset():
            return None
        return replace(other, starts_at=starts_at, ends_at=ends_at, request_types=types)


def whole_days(starts_on: date, ends_on: date, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """From the first midnight to the one after the last day."""
    return (
        datetime.combine(starts_on, time(), zone),
        datetime.combine(ends_on + timedelta(days=1), time(), zone),
    )


def check_fits(new: Span, others: Sequence[Span]) -> None:
    if new.delegator == new.delegate:
        raise Invalid.field("delegate", "is the delegator", code="delegation_to_self")
    for other in others:
        equal_rank = (other.request_types is None) == (new.request_types is None)
        if other.delegator == new.delegator and equal_rank and new.shared_with(other):
            overlap = Phrase(
                "overlaps a delegation of the same request types to %(person)s",
                person=other.delegate,
            )
            raise Invalid.field("starts_on", overlap, code="delegation_overlap")

    waiting, seen = [(new, [new.delegator, new.delegate])], set()
    while waiting:
        span, path = waiting.pop()
        for other in others:
            onward = span.shared_with(other) if other.delegator == span.delegate else None
            if onward and onward.delegate == new.delegator:
                around = joined(" → ", [*path, new.delegator], "person")
                cycle = Phrase("would make a cycle: %(path)s", path=around)
                raise Invalid.field("delegate", cycle, code="delegation_cycle")
            if onward and onward not in seen:
                seen.add(onward)
                waiting.append((onward, [*path, onward.delegate]))
