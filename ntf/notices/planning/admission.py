"""The first half of the pipeline: whether a request stands, and whom it reaches. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from ntf.errors import Invalid
from ntf.notices.models import EventRequest, NoticeRequest, Outcome, Preferences
from ntf.notices.tables import NEVER
from ntf.notices.types.catalog import Entry
from ntf.notices.types.definitions import SHIPPED_PREFIX, NoticeType
from ntf.outbox.entries import Event
from ntf.schemas import check_data
from ntf.tenant_settings import SYSTEM_TENANT

MAX_AUDIENCE = 200


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    status: str
    locale: str | None
    timezone: str | None
    preferences: Preferences


@dataclass(frozen=True, slots=True)
class Replaced:
    id: UUID
    occurrence: str | None


@dataclass(slots=True, kw_only=True)
class Job:
    """A request's row while it is being worked on. It stays PENDING until a step ends it."""

    id: UUID
    service: str
    kind: str
    repeat_key: str
    created_at: datetime
    type: str | None = None
    request: NoticeRequest | None = None  # None when it could not be read.
    event: Event | None = None  # That a subscription made it from.
    replaced: Replaced | None = None
    predecessors: set[UUID] = field(default_factory=set)  # That one, and all that it replaces.
    outcome: Outcome = "PENDING"
    problems: list[dict[str, str]] = field(default_factory=list)
    audience: dict[str | None, str] = field(default_factory=dict)  # Each person, and why.
    notice_ids: list[UUID] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    settles_at: datetime = NEVER

    @property
    def task_id(self) -> UUID | None:
        return self.request.task_id if isinstance(self.request, EventRequest) else None

    def note(self, code: str, message: str, **about: str) -> None:
        self.problems.append({"code": code, "message": message, **about})

    def end(self, outcome: Outcome, code: str, message: str, **about: str) -> None:
        self.outcome = outcome
        self.note(code, message, **about)

    def refuse(self, error: Invalid) -> None:
        for found in error.details.get("errors") or [{"message": error.message}]:
            self.end("INVALID", error.code, **found)


def admit(job: Job, request: NoticeRequest, entry: Entry, tenant: str, now: datetime) -> None:
    type = entry.type
    if entry.stopped:
        how = "retired" if type.status == "RETIRED" else "disabled in this tenant"
        job.end("DISABLED", entry.stopped, f"{type.key} is {how}", field="type")
        return
    try:
        _check(job, request, type, tenant)
    except Invalid as error:
        job.refuse(error)
        return
    named = [request.actor, *(request.data.get(name) for name in type.person_fields)]
    job.mentions = sorted({person for person in named if isinstance(person, str)})
    if job.task_id is None:
        begins = max(job.created_at, request.not_before or job.created_at)
        job.settles_at = request.expires_at or begins + timedelta(hours=type.expiry_hours)
    if job.settles_at <= max(now, request.not_before or now):
        job.end("EXPIRED", "expired", "it expired before it could be sent", field="expires_at")


def _check(job: Job, request: NoticeRequest, type: NoticeType, tenant: str) -> None:
    from_event = isinstance(request, EventRequest)
    if type.key.startswith(SHIPPED_PREFIX) and not from_event:
        raise Invalid.field("type", "only NTF's own events send this type", code="type_reserved")
    # NTF's own events fit its own types, and are too many to check each time.
    if not (isinstance(request, EventRequest) and request.shipped):
        check_data(type.data_schema, request.data, "data")

    audience = request.audience
    for kind in ("people", "roles", "system"):
        if getattr(audience, kind) and kind.upper() not in type.audience_kinds:
            message = f"{type.key} does not allow this kind of audience"
            raise Invalid.field(f"audience.{kind}", message, code="audience_kind_not_allowed")
    if audience.system and tenant != SYSTEM_TENANT:
        message = "only the system tenant has a system audience"
        raise Invalid.field("audience.system", message, code="audience_kind_not_allowed")

    if request.replaces:
        objection = cannot_replace(type, request.occurrence, job.replaced)
        if request.replaces == request.repeat_key:
            objection = "a request cannot replace itself"
        if objection:
            raise Invalid.field("replaces", objection, code="replacement_not_allowed")


def cannot_replace(type: NoticeType, occurrence: str | None, older: Replaced | None) -> str | None:
    if type.replacement_scope == "NONE":
        return f"{type.key} does not allow replacement"
    differs = older is not None and older.occurrence != occurrence
    if type.replacement_scope == "OCCURRENCE" and (occurrence is None or differs):
        return f"{type.key} replaces only a request of the same occurrence"
    return None


def select_audience(
    job: Job,
    request: NoticeRequest,
    people: Mapping[str, Person],
    holders: Mapping[str, Sequence[str]],
) -> None:
    reasons = {id: f"role:{role}" for role in request.audience.roles for id in holders[role]}
    reasons |= dict.fromkeys(request.audience.people, "named")
    excluded = set(request.exclude)
    for id, reason in reasons.items():
        if id in excluded:
            job.note("excluded", "the request excludes this person", person=id)
        elif id not in people:
            job.note("isolation_refused", "this tenant has no such person", person=id)
        elif (status := people[id].status) != "ACTIVE":
            job.note("isolation_refused", f"this person is {status}, not ACTIVE", person=id)
        else:
            job.audience[id] = reason
    if len(job.audience) > MAX_AUDIENCE:
        job.audience.clear()
        message = f"is over the limit of {MAX_AUDIENCE} people; split it into several requests"
        job.end("INVALID", "audience_too_large", message, field="audience")
    elif request.audience.system:
        job.audience[None] = "system"
    elif not job.audience:
        job.end("EMPTY_AUDIENCE", "empty_audience", "nobody is left to tell", field="audience")
