"""An entry of the audit log in the reader's words, with names in place of ids and keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from typing import Any, NamedTuple

from babel.dates import get_day_names

from api.console.admin.approvals.resolvers import RESOLVERS
from api.console.admin.audit.sentences import CODES, LABELS, SENTENCES
from api.console.admin.directory.fields import TYPES
from api.console.visits import PersonVisit
from api.console.wording.words import capitalised
from ntf.access.audit import ATTRIBUTE_VALUES, PERSON_DETAILS, AuditEntry
from ntf.directory.hours.working_time import WEEK
from ntf.phrases import restored

# For these the target is an id that means nothing to a reader, so a detail stands in for it.
_NAMED_BY = {
    "key": "service",
    "token": "person",
    "delegation": "delegator",
    "request": "requester",
    "handler": "requester",
}
_UNSAID = {"before", "after", "instance_id", "status", "phrase"}
# Of a request type. Their values are for programmers, who read them over the API.
_ONLY_NAMED = {
    "context_schema",
    "lines",
    "cancel_window",
    "handlers",
    "handler_task_queue",
    "retired_at",
}


class Detail(NamedTuple):
    label: str
    now: str
    was: str | None = None  # None unless it is a change


def people_in(entry: AuditEntry) -> Iterator[str]:
    yield from (entry.actor, entry.target)
    for change in entry.details.get(ATTRIBUTE_VALUES, {}).values():
        if change["type"] == "PERSON":
            yield from filter(None, (change["was"], change["now"]))
    for values in (entry.details, entry.details.get("before", {}), entry.details.get("after", {})):
        yield from filter(None, (values.get(name) for name in PERSON_DETAILS))
        yield from (r["person"] for r in values.get("recipients", ()) if r.get("person"))


@dataclass(frozen=True)
class Reader:
    visit: PersonVisit
    request_types: Mapping[str, str]
    notice_types: Mapping[str, str]
    webhooks: Mapping[str, str]
    named: Mapping[str, Mapping[str, str]]  # By kind: departments, projects and person fields.

    def sentence(self, entry: AuditEntry) -> str:
        names = {"actor": self._actor(entry.actor), "target": self._target(entry)}
        if sentence := SENTENCES.get(entry.action):
            return capitalised(self.visit.gettext(sentence, **names))
        # A later release may have written it.
        return " · ".join([names["actor"], _spaced(entry.action), names["target"]])

    def details(self, entry: AuditEntry) -> list[Detail]:
        """Those that changed, with both values; then the rest, unless the sentence has them."""
        stored, kind = dict(entry.details), entry.action.partition(".")[0]
        if ATTRIBUTE_VALUES in stored:
            return [
                self._attribute(change) for _, change in sorted(stored[ATTRIBUTE_VALUES].items())
            ]
        if kind == "settings":
            stored = {
                "before": {entry.target: stored["from"]},
                "after": {entry.target: stored["to"]},
            }
        elif kind == "template":
            stored["locale"] = entry.target.rpartition("/")[2]
        before, after = stored.get("before", {}), stored.get("after", {})
        after = {name: value for name, value in after.items() if name not in _ONLY_NAMED}
        # An earlier release recorded only the new status.
        after = {name: stored[name] for name in stored.keys() & {"status"}} | after
        stored["fields"] = [name for name in stored.get("fields", ()) if name not in after]
        said = {*_UNSAID, *after, "host" if kind == "webhook" else _NAMED_BY.get(kind)}
        rest = {
            name: v for name, v in stored.items() if name not in said and v not in (None, [], {})
        }
        return [
            Detail(
                self._label(name),
                self._value(name, value),
                self._value(name, before[name]) if name in before else None,
            )
            for name, value in (*_in_order(after), *_in_order(rest))
        ]

    def _attribute(self, change: Mapping[str, Any]) -> Detail:
        like = {"PERSON": "person", "DATE": "starts_on"}.get(change["type"], "")
        now, was = (self._value(like, change[when]) for when in ("now", "was"))
        return Detail(change["label"], now, was)

    def _actor(self, actor: str) -> str:
        if actor in self.visit.names:
            return self.visit.name(actor)
        if actor == "service:ntf":
            return "NTF"
        if actor.startswith("service:"):
            return self.visit.gettext("the service %(name)s", name=actor.removeprefix("service:"))
        return self.visit.gettext("an operator") if actor == "operator" else actor

    def _target(self, entry: AuditEntry) -> str:
        kind, target = entry.action.partition(".")[0], entry.target
        if detail := _NAMED_BY.get(kind):
            return self._value(detail, entry.details.get(detail, target))
        match kind:
            case "person" | "roles":
                return self.visit.name(target)
            case "chain" | "request_type":
                return _quoted(self._value("request_type", target))
            case "notice_type" | "template":
                return _quoted(self._value("notice_type", target.partition("/")[0]))
            case "channel":
                return self._value("channel", target)
            case "proposal":
                return self.visit.translate(restored(target, entry.details.get("phrase")))
            case "webhook":
                return str(entry.details.get("host") or self.webhooks.get(target, target))
            case _ if kind in self.named:
                last = entry.details.get("name") or entry.details.get("label")  # if it was deleted
                return str(last or self.named[kind].get(target) or target)
        return target

    def _label(self, name: str) -> str:
        return self.visit.translate(LABELS[name]) if name in LABELS else _spaced(name)

    def _value(self, name: str, value: Any) -> str:
        gettext, formats = self.visit.gettext, self.visit.formats
        match value:
            case None if name in ("request_types", "raised_by"):
                return gettext("All")
            case None | [] | {} if not value:
                return gettext("None")
            case bool():
                return gettext("Yes") if value else gettext("No")
            case int() | float():
                return formats.number(value)
            case list() | tuple():
                return ", ".join(self._value(name, item) for item in value)
            case {"start": start, "end": end}:
                return "\N{EN DASH}".join(
                    formats.clock(time.fromisoformat(at)) for at in (start, end)
                )
            case dict() if name == "recipients":
                return self._recipient(value)
            case dict():
                parts = (f"{self._label(k)}: {self._value(k, v)}" for k, v in value.items())
                return "; ".join(parts)
        return self._text(name, value)

    def _text(self, name: str, text: str) -> str:
        formats = self.visit.formats
        match name:
            case _ if name in PERSON_DETAILS:
                return self.visit.name(text)
            case "fields":
                return self._label(text)
            case "granted" | "withdrawn" | "roles" | "raised_by" | "fallback_approver_role":
                role, _, scope = text.partition("@")
                role = self.visit.words.code("role", role)
                return f"{role} ({scope.strip('/')})" if scope else role
            case "request_type" | "request_types":
                return self.request_types.get(text, text)
            case "notice_type":
                return self.notice_types.get(text, text)
            case "channel" | "channels.enabled":
                return self.visit.words.code("channel", text)
            case "starts_on" | "ends_on" | "holidays":
                return formats.day(date.fromisoformat(text))
            case "working_week":
                return str(get_day_names("abbreviated", locale=formats.locale)[WEEK.index(text)])
            case "type" if text in TYPES:
                return self.visit.translate(TYPES[text])
            case "status" | "reason" | "digest.email":
                return self.visit.translate(CODES[text]) if text in CODES else _spaced(text)
        return text

    def _recipient(self, recipient: Mapping[str, Any]) -> str:
        if person := recipient.get("person"):
            return self.visit.name(person)
        if role := recipient.get("role"):
            return self._text("roles", role)
        if resolver := recipient.get("resolver"):
            return self.visit.translate(RESOLVERS[resolver])
        field = recipient.get("field")
        return _spaced(field) if field else self.visit.gettext("The admins")


def _in_order(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """That of `LABELS`, since PostgreSQL does not keep the order of an object's keys."""
    return [(name, values[name]) for name in {**LABELS, **values} if name in values]


def _spaced(code: str) -> str:
    return code.replace("_", " ").replace(".", " ").capitalize()


def _quoted(name: str) -> str:
    return f"“{name}”"
