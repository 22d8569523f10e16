import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ntf.notices.planning.timing import next_digest, quiet_until
from ntf.tenant_settings import QuietHours

NEW_YORK, PARIS = ZoneInfo("America/New_York"), ZoneInfo("Europe/Paris")
at = datetime.fromisoformat


@pytest.fixture(autouse=True, params=["UTC", "Asia/Kolkata"])
def workers_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("start", "end", "now", "until"),
    [
        ("21:00", "08:00", "2026-03-08T03:00Z", "2026-03-08T12:00Z"),
        ("21:00", "08:00", "2026-11-01T02:00Z", "2026-11-01T13:00Z"),
        ("21:00", "08:00", "2026-06-02T00:59:59Z", None),
        ("21:00", "08:00", "2026-06-02T01:00Z", "2026-06-02T12:00Z"),
        ("21:00", "08:00", "2026-06-02T11:59:59Z", "2026-06-02T12:00Z"),
        ("21:00", "08:00", "2026-06-02T12:00Z", None),
        ("13:00", "14:00", "2026-06-02T17:30Z", "2026-06-02T18:00Z"),
        ("09:00", "09:00", "2026-06-02T13:00Z", None),
        # An end that the clocks skip, and one that they pass twice.
        ("21:00", "02:30", "2026-03-08T03:00Z", "2026-03-08T07:30Z"),
        ("21:00", "01:30", "2026-11-01T06:10Z", "2026-11-01T06:30Z"),
    ],
)
def test_quiet_hours_end_by_the_readers_wall_clock(start, end, now, until):
    assert quiet_until(at(now), NEW_YORK, QuietHours(start=start, end=end)) == (until and at(until))


@pytest.mark.parametrize(
    ("hour", "now", "due"),
    [
        (9, "2026-03-27T12:00Z", "2026-03-28T08:00Z"),
        (9, "2026-03-28T07:59:59Z", "2026-03-28T08:00Z"),
        (9, "2026-03-28T08:00Z", "2026-03-29T07:00Z"),
        (2, "2026-03-28T12:00Z", "2026-03-29T01:00Z"),
        (2, "2026-10-25T00:30Z", "2026-10-26T01:00Z"),
    ],
)
def test_there_is_one_digest_a_day_at_the_readers_hour(hour, now, due):
    assert next_digest(at(now), PARIS, hour) == at(due)
