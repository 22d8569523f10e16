from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntf.directory.hours.working_time import Calendar
from ntf.errors import Invalid

at = datetime.fromisoformat
NIGHTS = {"hours": {"start": "22:00", "end": "06:00"}, "working_week": ["SAT"]}


@pytest.mark.parametrize(
    ("calendar", "start", "hours", "end"),
    [
        pytest.param(
            {"timezone": "UTC", "holidays": ["2026-06-08"]},
            *("2026-06-05T16:00Z", 2, "2026-06-09T10:00Z"),
            id="Friday afternoon before a Monday holiday",
        ),
        pytest.param(
            {"timezone": "UTC"},
            *("2026-06-05T16:00Z", 1, "2026-06-05T17:00Z"),
            id="ending exactly at closing time",
        ),
        pytest.param(
            {"timezone": "Asia/Kolkata"},
            *("2026-06-07T20:00Z", 0.5, "2026-06-08T09:30+05:30"),
            id="starting before the office opens",
        ),
        pytest.param(
            {"timezone": "Asia/Kolkata", "working_saturdays": [1, 3]},
            *("2026-06-06T16:00+05:30", 42, "2026-06-15T10:00+05:30"),
            id="the first Saturday is worked and the second is not",
        ),
        pytest.param(
            {"timezone": "Europe/Berlin", "country": "DE", "subdivision": "BY"},
            *("2026-01-05T16:00+01:00", 2, "2026-01-07T10:00+01:00"),
            id="Epiphany in Bavaria",
        ),
        pytest.param(
            {"timezone": "Europe/Berlin", "country": "DE"},
            *("2026-01-05T16:00+01:00", 2, "2026-01-06T10:00+01:00"),
            id="no Epiphany in the rest of Germany",
        ),
        pytest.param(
            {"timezone": "America/New_York"},
            *("2026-03-06T21:00Z", 2, "2026-03-09T14:00Z"),
            id="clocks change over the weekend",
        ),
        pytest.param(
            {"timezone": "America/New_York", **NIGHTS},
            *("2026-03-07T22:00-05:00", 8, "2026-03-14T23:00-04:00"),
            id="a night shift that loses an hour",
        ),
        pytest.param(
            {"timezone": "America/New_York", **NIGHTS},
            *("2026-11-01T00:00-04:00", 7, "2026-11-01T06:00-05:00"),
            id="inside a night shift that gains an hour",
        ),
    ],
)
def test_only_working_hours_count(calendar, start, hours, end):
    result = Calendar.parse(calendar).add_hours(at(start), hours)
    assert (result, result.tzinfo) == (at(end), UTC)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 500_000), st.integers(1, 400), st.integers(1, 400))
def test_adding_in_two_parts_equals_adding_at_once(minutes, first, second):
    calendar = Calendar(timezone="Europe/London", country="GB", working_saturdays=(2, 4))
    start = at("2026-01-01T00:00Z") + timedelta(minutes=minutes)
    midway = calendar.add_hours(start, first / 4)
    assert calendar.add_hours(midway, second / 4) == calendar.add_hours(start, (first + second) / 4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"timezone": "Asia/Kolkatta"}, "did you mean 'Asia/Kolkata'"),
        ({"country": "XX"}, "unknown country 'XX'"),
        ({"country": "IN", "subdivision": "Texas"}, "unknown subdivision 'Texas'"),
        ({"subdivision": "MH"}, "needs its country"),
        ({"working_week": []}, "no working time"),
        ({"working_week": ["SAT"], "working_saturdays": [1]}, "not both"),
        ({"hours": {"start": "09:00+02:00"}}, "hours.start: must be a local time"),
    ],
)
def test_a_calendar_that_cannot_be_used_is_refused(fields, cause):
    with pytest.raises(Invalid, match=cause):
        Calendar.parse({"timezone": "UTC", **fields})
