"""Deadlines on a clock that stands still while a question is open."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ntf.directory.hours.working_time import Calendar


@dataclass
class Pause:
    start: datetime
    end: datetime  # While it lasts, the latest that it may end: so it needs no timer of its own.


def deadline(
    start: datetime, hours: float, pauses: Sequence[Pause], calendar: Calendar | None
) -> datetime:
    """When `hours` have passed outside the pauses. With a calendar, only working time counts."""

    def due() -> datetime:
        return calendar.add_hours(start, hours) if calendar else start + timedelta(hours=hours)

    for pause in pauses:
        if due() <= pause.start:
            break
        if start < pause.start:
            ran = calendar.time_between(start, pause.start) if calendar else pause.start - start
            hours -= ran / timedelta(hours=1)
        start = max(start, pause.end)
    return due()
