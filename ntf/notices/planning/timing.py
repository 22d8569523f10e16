"""When a held send is due. Pure, and in wall-clock time, so it holds when the clocks change."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from ntf.channels import registry
from ntf.channels.provider import Channel
from ntf.notices.planning.admission import Person
from ntf.tenant_settings import QuietHours, TenantSettings

DIGEST = "digest"
QUIET_HOURS = "quiet_hours"


def hold(
    person: Person,
    settings: TenantSettings,
    channel: Channel,
    now: datetime,
    expires_at: datetime | None,
) -> tuple[str | None, datetime | None]:
    """Why a send that is not urgent waits, and until when. Two Nones if it goes at once."""
    own = person.preferences
    zone = ZoneInfo(person.timezone or settings.timezone)
    if registry.traits(channel).intrusive and own.quiet_hours != "OFF":
        if until := quiet_until(now, zone, own.quiet_hours or settings.quiet_hours):
            return QUIET_HOURS, until
    elif channel == Channel.EMAIL and (own.digest or settings.digest_email) == "DAILY":
        hour = settings.digest_hour if own.digest_hour is None else own.digest_hour
        until = next_digest(now, zone, hour)
        # One that would expire while it waited goes by itself, now.
        if expires_at is None or until < expires_at:
            return DIGEST, until
    return None, None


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
