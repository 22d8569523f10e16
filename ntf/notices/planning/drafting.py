"""The second half of the pipeline: one notice for each person, and its deliveries. Pure."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from ntf.channels.provider import Channel
from ntf.channels.recipients.reach import Reach, Unreachable
from ntf.deliveries.models import NewDelivery, Status
from ntf.ids import new_id
from ntf.notices.models import EventRequest, NoticeRequest
from ntf.notices.planning import timing
from ntf.notices.planning.admission import Job, Person
from ntf.notices.rendering.renderer import NOBODY, Renderer
from ntf.notices.rendering.sandbox import TemplateError
from ntf.notices.rendering.wording import Rendered
from ntf.notices.sending.content import Content, Link
from ntf.notices.types.catalog import Entry
from ntf.notices.types.definitions import NoticeType

MAX_REFERENCES = 50
_UNREACHABLE = frozenset(Unreachable) - {Unreachable.NOT_SET_UP, Unreachable.NO_DEVICE}
_PREFERENCES = ("type_preference", "category_preference", "channel_preference")


def occurrence_key(request: NoticeRequest, person: str | None) -> UUID | None:
    return _digest(request.type, person, request.occurrence) if request.occurrence else None


def collapse_key(type: NoticeType, request: NoticeRequest, person: str | None) -> UUID | None:
    if not (request.subject and type.collapse_seconds):
        return None
    return _digest(type.key, person, request.subject, request.scope)


def content_of(
    shown: Mapping[str, Any],
    request: NoticeRequest,
    type: NoticeType,
    rendered: Rendered,
    channel: Channel,
) -> dict[str, Any]:
    """What a delivery carries, for a notice with these `shown` columns."""
    text = rendered.texts[channel]
    # Only those who can act on a task get the link that decides it.
    task_id = request.task_id if isinstance(request, EventRequest) and request.shipped else None
    # Likewise only the person asked gets the link that answers.
    asks = type.key == "ntf.question_asked" and getattr(request, "shipped", False)
    return Content(
        title=text.title,
        body=text.body,
        locale=rendered.locale,
        link=shown["link"],
        actions=[
            Link(label=action["label"], url=action["url"])
            for action in shown["actions"]
            if action["url"] and not action["roles"]
        ],
        task_id=task_id,
        question_id=request.data["question_id"] if asks else None,
        mandatory=type.mandatory,
        required=type.delivery_requirement == "REQUIRED",
        dlt_template_id=text.dlt_template_id,
        whatsapp=text.whatsapp,
    ).stored()


def _has_priority(request: NoticeRequest, type: NoticeType) -> bool:
    """NTF's own notices, about tasks, outcomes and faults, and whatever is urgent."""
    return type.severity == "URGENT" or (isinstance(request, EventRequest) and request.shipped)


def _digest(*parts: str | None) -> UUID:
    # NUL parts them because no part can hold one.
    joined = "\0".join(part or "" for part in parts)
    return UUID(bytes=hashlib.sha256(joined.encode()).digest()[:16])


@dataclass(slots=True)
class Draft:
    """The rows that a batch will write. Each request sees what earlier ones have added."""

    renderer: Renderer
    now: datetime
    reach: Mapping[tuple[str, Channel], Reach]
    occurrences: dict[UUID, UUID]  # The request that holds each.
    collapsing: dict[UUID, dict[str, Any]]  # The newest live notice of each collapse key.
    notices: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    folded: dict[UUID, dict[str, Any]] = field(default_factory=dict)  # Of earlier batches.
    claimed: dict[UUID, UUID] = field(default_factory=dict)  # Occurrences to write.
    deliveries: list[NewDelivery] = field(default_factory=list)
    _told: set[tuple[object, ...]] = field(default_factory=set)

    def add(self, job: Job, request: NoticeRequest, entry: Entry) -> Iterator[None]:
        """Yields after each piece of work, so that its caller can let other work run."""
        values = self.renderer.values(request, entry.type, job.mentions)
        drafted = []
        # Everyone's wording renders before anything is added, so a request is all or nothing.
        for id in job.audience:
            if self._holder(request, id) == job.id:
                continue  # It is being planned again, and has told them already.
            if self._has_heard(job, request, id):
                about = {"person": id} if id else {}
                job.note("duplicate_occurrence", "already told of this occurrence", **about)
                continue
            person = self.renderer.person(id)
            chosen, explanation = self._choose_channels(entry.type, person)
            try:
                rendered = self.renderer.render(entry, values, person, [Channel.IN_APP, *chosen])
            except TemplateError as error:
                job.end("INVALID", "wording_failed", str(error), field="data")
                return
            drafted.append((id, chosen, explanation, rendered))
            yield

        job.outcome = "ACCEPTED"
        for id, chosen, explanation, rendered in drafted:
            if key := occurrence_key(request, id):
                self.occurrences[key] = self.claimed[key] = job.id
            if job.event:
                self._told.add((job.event.service, job.event.id, request.type, id))
            shown = self.renderer.shown(entry.type, values, rendered) | {"actor": request.actor}
            key = collapse_key(entry.type, request, id)
            notice = self._fold(job, request, entry.type, key, shown)
            if notice is None:
                notice = self._create(job, request, entry.type, id, key) | shown
                notice["in_app"] = Channel.IN_APP in chosen
                notice["explanation"] = [{"reason": job.audience[id]}, *explanation]
                notice["explanation"] += [{"reason": note} for note in rendered.notes]
                self._deliver(notice, request, entry.type, chosen, rendered)
                self.notices[notice["id"]] = notice
                if key:
                    self.collapsing[key] = notice
            job.notice_ids.append(notice["id"])
            yield

    def _has_heard(self, job: Job, request: NoticeRequest, person: str | None) -> bool:
        if job.event and (job.event.service, job.event.id, request.type, person) in self._told:
            return True  # Two subscriptions to one event name the same person.
        holder = self._holder(request, person)
        # A replacement takes the occurrence over, or the person would be left with nothing.
        return holder is not None and holder not in job.predecessors

    def _holder(self, request: NoticeRequest, person: str | None) -> UUID | None:
        key = occurrence_key(request, person)
        return self.occurrences.get(key) if key else None

    def _choose_channels(
        self, type: NoticeType, person: Person
    ) -> tuple[list[Channel], list[dict[str, str]]]:
        if person is NOBODY:
            return [Channel.IN_APP], [{"channel": Channel.IN_APP, "reason": "default"}]
        chosen, explanation = [], []
        for channel in type.supported:
            wanted, reason = person.preferences.choice(type, channel)
            if channel not in self.renderer.settings.channels_enabled:
                wanted, reason = False, "channel_disabled"
            elif wanted and (reach := self.reach.get((person.id, channel))) and reach.reason:
                wanted, reason = False, reach.reason
            if wanted:
                chosen.append(channel)
            explanation.append({"channel": channel, "reason": reason})
        if not chosen and any(step["reason"] in tuple(Unreachable) for step in explanation):
            # They wanted it somewhere, so it must not end up nowhere.
            chosen.append(Channel.IN_APP)
            explanation.append({"channel": Channel.IN_APP, "reason": "fallback"})
        return chosen, explanation

    def _fold(
        self,
        job: Job,
        request: NoticeRequest,
        type: NoticeType,
        key: UUID | None,
        shown: dict[str, Any],
    ) -> dict[str, Any] | None:
        notice = self.collapsing.get(key) if key else None
        # A replacement is news in its own right, and its predecessor is about to be withdrawn.
        if notice is None or request.replaces:
            return None
        if self.now - notice["created_at"] >= timedelta(seconds=type.collapse_seconds):
            return None
        notice.update(
            shown,
            collapsed_count=notice["collapsed_count"] + 1,
            collapsed=[*notice["collapsed"], job.id][-MAX_REFERENCES:],
            expires_at=max(notice["expires_at"], job.settles_at),
        )
        if notice["id"] not in self.notices:
            self.folded[notice["id"]] = notice
        return notice

    def _create(
        self,
        job: Job,
        request: NoticeRequest,
        type: NoticeType,
        recipient: str | None,
        key: UUID | None,
    ) -> dict[str, Any]:
        return {
            "id": new_id(),
            "request_id": job.id,
            "type": type.key,
            "category": type.category,
            "severity": type.severity,
            "recipient": recipient,
            "subject": request.subject,
            "task_id": job.task_id,
            "collapse_key": key,
            "collapsed_count": 0,
            "collapsed": [],
            "created_at": self.now,
            "expires_at": job.settles_at,
        }

    def _deliver(
        self,
        notice: dict[str, Any],
        request: NoticeRequest,
        type: NoticeType,
        chosen: list[Channel],
        rendered: Rendered,
    ) -> None:
        explanation = notice["explanation"]
        whose = {"type": type.key, "notice_id": notice["id"], "person_id": notice["recipient"]}

        def skip(channel: str, reason: str) -> None:
            skipped = NewDelivery(**whose, channel=channel, status=Status.SKIPPED, reason=reason)
            self.deliveries.append(skipped)

        # A channel that most people never get has no row, or every notice would pay for one.
        missed = {*type.defaults} - {*chosen, Channel.IN_APP}
        for step in explanation:
            opted_out = step["reason"] in _PREFERENCES and step["channel"] in missed
            if opted_out or step["reason"] in _UNREACHABLE:
                skip(step["channel"], step["reason"])
        for channel in chosen:
            text = rendered.texts[channel]
            if text.shortened:
                explanation.append({"channel": channel, "reason": "shortened"})
            if channel == Channel.IN_APP:
                self.deliveries.append(NewDelivery(**whose, channel=channel, status=Status.SENT))
                continue
            if channel == Channel.WHATSAPP and text.whatsapp is None:
                explanation.append({"channel": channel, "reason": "no_whatsapp_template"})
                skip(channel, "no_whatsapp_template")
                continue
            hold, until = self._hold(
                type, self.renderer.person(notice["recipient"]), channel, notice
            )
            if hold:
                explanation.append({"channel": channel, "reason": hold})
            self.deliveries.append(
                NewDelivery(
                    **whose,
                    channel=channel,
                    content=content_of(notice, request, type, rendered, channel),
                    not_before=until,
                    expires_at=None if notice["task_id"] else notice["expires_at"],
                    digest=hold == timing.DIGEST,
                    priority=_has_priority(request, type),
                )
            )

    def _hold(
        self, type: NoticeType, person: Person, channel: Channel, notice: dict[str, Any]
    ) -> tuple[str | None, datetime | None]:
        if type.severity == "URGENT":
            return None, None
        return timing.hold(person, self.renderer.settings, channel, self.now, notice["expires_at"])
