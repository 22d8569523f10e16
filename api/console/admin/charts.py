"""Where a chart's marks go. Places are percentages, so the SVG stretches and its text does not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Column:
    day: date
    values: Sequence[float]
    x: float
    tops: Sequence[float]  # Of each stacked part, from the top of the plot.


@dataclass(frozen=True, slots=True)
class DayChart:
    first: date
    last: date
    ceiling: float
    width: float
    columns: list[Column]


def by_day(days: Mapping[date, Sequence[float]], *also: date | None) -> DayChart | None:
    """Stacked columns on an axis that reaches the days in `also`; None with nothing to draw."""
    highest = max(map(sum, days.values()), default=0)
    if not highest:
        return None
    ends = [*days, *filter(None, also)]
    first, last, ceiling = min(ends), max(ends), round_ceiling(highest)
    slot = 100 / ((last - first).days + 1)
    width = min(slot * 0.72, 6)
    columns = [
        Column(
            day,
            values,
            x=round(((day - first).days + 0.5) * slot - width / 2, 3),
            tops=[round(100 - 100 * total / ceiling, 3) for total in accumulate(values)],
        )
        for day, values in days.items()
    ]
    return DayChart(first, last, ceiling, round(width, 3), columns)


def round_ceiling(highest: float) -> float:
    """The top of an axis, chosen so that its middle is a round number too."""
    power = 10.0 ** math.floor(math.log10(highest))
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= highest)
