"""Working-time calendars, and the sum that turns working hours into a deadline. Pure."""

from collections.abc import Container
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, Self, get_args
from zoneinfo import ZoneInfo

from holidays import country_holidays, list_supported_countries
from pydantic import Field, model_validator

from ntf.phrases import Phrase
from ntf.values import Model, WallClock, Zone, suggest

Weekday = Literal["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)

# Past this many days every further hour counts, so a sparse calendar cannot stall a command.
_HORIZON_DAYS = 3660


class Hours(Model):
    """An end at or before the start is on the next day: a night shift, or all 24 hours."""

    start: WallClock = time(9)
    end: WallClock = time(17)


class Calendar(Model):
    timezone: Zone
    working_week: tuple[Weekday, ...] = Field(WEEK[:5], max_length=7)
    working_saturdays: tuple[Literal[1, 2, 3, 4, 5], ...] = Field(
        (), max_length=5, description="Which Saturdays of each month are worked, such as [1, 3, 5]"
    )
    hours: Hours = Hours()
    country: str | None = Field(
        None, max_length=3, description="ISO 3166 code whose public holidays are days off"
    )
    subdivision: str | None = Field(None, max_length=100)
    holidays: tuple[date, ...] = Field((), max_length=1000, description="The tenant's own")

    @model_validator(mode="after")
    def _has_working_time(self) -> Self:
        if not self.working_week and not self.working_saturdays:
            raise ValueError(
                Phrase(
                    "the calendar has no working time: name a day in %(own_field)s",
                    own_field="working_week",
                )
            )
        if "SAT" in self.working_week and self.working_saturdays:
            problem = Phrase(
                "tick Saturday under %(field)s or choose %(own_field)s, not both",
                field="working_week",
                own_field="working_saturdays",
            )
            english = "give either SAT in working_week or working_saturdays, not both"
            raise ValueError(problem.in_api(english))
        return self

    @model_validator(mode="after")
    def _names_a_known_place(self) -> Self:
        if self.country is None:
            if self.subdivision is not None:
                raise ValueError("a subdivision needs its country")
            return self
        places = _places()
        if self.country not in places:
            hint = suggest(self.country.upper(), places)
            raise ValueError(
                Phrase("unknown country %(name)r%(hint)s", name=self.country, hint=hint)
            )
        if self.subdivision is not None and self.subdivision not in places[self.country]:
            known = ", ".join(places[self.country]) or Phrase("none")
            raise ValueError(
                Phrase(
                    "unknown subdivision %(name)r; %(country)s has: %(known)s",
                    name=self.subdivision,
                    country=self.country,
                    known=known,
                )
            )
        return self

    def is_working_day(self, day: date) -> bool:
        weekday = WEEK[day.weekday()]
        scheduled = weekday in self.working_week or (
            weekday == "SAT" and (day.day + 6) // 7 in self.working_saturdays
        )
        if not scheduled or day in self.holidays:
            return False
        return self.country is None or day not in _public(self.country, self.subdivision, day.year)

    def add_hours(self, start: datetime, hours: float) -> datetime:
        """The moment, in UTC, at which `hours` of working time have passed since `start`."""
        moment, left = start.astimezone(UTC), timedelta(hours=hours)
        if not left:
            return moment
        # Yesterday's night shift may still be running.
        yesterday = start.astimezone(ZoneInfo(self.timezone)).date() - timedelta(days=1)
        for offset in range(_HORIZON_DAYS):
            day = yesterday + timedelta(days=offset)
            if not self.is_working_day(day):
                continue
            opens, closes = self._shift(day)
            moment = max(moment, opens)
            if moment + left <= closes:
                break
            if moment < closes:
                moment, left = closes, left - (closes - moment)
        return moment + left

    def time_between(self, start: datetime, end: datetime) -> timedelta:
        """The working time from one moment to a later one."""
        zone, worked = ZoneInfo(self.timezone), timedelta()
        day = start.astimezone(zone).date() - timedelta(days=1)
        while day <= end.astimezone(zone).date():
            if self.is_working_day(day):
                opens, closes = self._shift(day)
                overlap = min(closes, end.astimezone(UTC)) - max(opens, start.astimezone(UTC))
                worked += max(overlap, timedelta())
            day += timedelta(days=1)
        return worked

    def _shift(self, day: date) -> tuple[datetime, datetime]:
        # In UTC, because Python subtracts times of one zone by the wall clock.
        zone = ZoneInfo(self.timezone)
        last_day = day + timedelta(days=self.hours.end <= self.hours.start)
        return (
            datetime.combine(day, self.hours.start, zone).astimezone(UTC),
            datetime.combine(last_day, self.hours.end, zone).astimezone(UTC),
        )


_places = lru_cache(maxsize=1)(list_supported_countries)


@lru_cache(maxsize=1024)
def _public(country: str, subdivision: str | None, year: int) -> Container[date]:
    return frozenset(country_holidays(country, subdiv=subdivision, years=year))
