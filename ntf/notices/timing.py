"""When a held send is due. Pure, and in wall-clock time, so it holds when the clocks change."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from ntf.tenant_settings import QuietHours


def quiet_until(now: datetime, zone: ZoneInfo, quiet: QuietHours | None) -> datetime | None:
    """When the quiet period that holds `now` ends; None outside one."""
    if quiet is None:
        return None
    start, end = quiet.start.replace(tzinfo=None), quiet.end.replace(tzinfo=None)
    local = now.astimezone(zone).time()
    inside = start <= local < end if start <= end else local >= start or local < end
    return _next(now, zone, end, repeated_hour=True) if inside else None


def next_digest(now: datetime, zone: ZoneInfo, hour: int) -> datetime:
    # On the night when an hour happens twice, there is still one digest.
    return _next(now, zone, time(hour), repeated_hour=False)


def _next(now: datetime, zone: ZoneInfo, at: time, *, repeated_hour: bool) -> datetime:
    today = datetime.combine(now.astimezone(zone).date(), at, zone)
    candidates = [today, today.replace(fold=int(repeated_hour)), today + timedelta(days=1)]
    return next(due for moment in candidates if (due := moment.astimezone(UTC)) > now)
