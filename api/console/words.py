"""A phrase in the reader's words: translated, with labels and names in place of keys and ids."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from api.console.language import N_, Formats, translations
from ntf.access.permissions import Permission
from ntf.phrases import Phrase

Labeller = Callable[[str], str]

# What each code is called, by the kind of argument that holds it.
CODES: dict[str, dict[str, str]] = {
    "role": {
        "org_owner": N_("Owner"),
        "hr_admin": N_("HR admin"),
        "hr_manager": N_("HR manager"),
        "finance_admin": N_("Finance admin"),
    },
    "permission": {
        Permission.TASK_REASSIGN: N_("“Reassign tasks”"),
        Permission.INSTANCE_READ: N_("“Read every request”"),
        Permission.INSTANCE_WRITE: N_("“Raise requests for a module”"),
        Permission.REQUEST_TYPE_MANAGE: N_("“Manage request types”"),
        Permission.WORKFLOW_MANAGE: N_("“Manage approval chains”"),
        Permission.DELEGATION_MANAGE: N_("“Manage everyone's delegations”"),
        Permission.TEMPLATE_MANAGE: N_("“Manage notices”"),
        Permission.WEBHOOK_MANAGE: N_("“Manage webhooks”"),
        Permission.REPORT_READ: N_("“Read reports”"),
        Permission.TENANT_MANAGE: N_("“Manage the organisation”"),
        Permission.NOTIFY: N_("“Send notices”"),
        Permission.DIRECTORY_WRITE: N_("“Change the directory”"),
        Permission.TOKEN_ISSUE: N_("“Issue tokens”"),
        "ntf.instance.create_on_behalf": N_("“File on someone's behalf”"),
    },
    "channel": {
        "IN_APP": N_("In the app"),
        "EMAIL": N_("E-mail"),
        "PUSH": N_("Push"),
        "SMS": N_("SMS"),
        "WHATSAPP": N_("WhatsApp"),
    },
    "handler": {
        "on_approved": N_("The approval"),
        "on_rejected": N_("The rejection"),
        "on_sent_back": N_("The sending back"),
        "on_cancelled": N_("The cancellation"),
    },
    "action": {
        "approve": N_("approve"),
        "reject": N_("reject"),
        "send back": N_("send back"),
        "edit": N_("edit"),
        "resubmit": N_("resubmit"),
        "withdraw": N_("withdraw"),
        "cancel": N_("cancel"),
        "reassign": N_("reassign"),
        "assign": N_("assign"),
    },
    "status": {
        "approved": N_("approved"),
        "rejected": N_("rejected"),
        "cancelled": N_("cancelled"),
        "sent back": N_("sent back"),
        "blocked": N_("blocked"),
        "ended": N_("ended"),
        "revoked": N_("revoked"),
        "expired": N_("expired"),
        "inactive": N_("inactive"),
    },
    "noun": {
        "location": N_("location"),
        "department": N_("department"),
        "project": N_("project"),
        "role": N_("role"),
    },
    "column": {
        "id": N_("Id"),
        "key": N_("Key"),
        "name": N_("Name"),
        "first_name": N_("First name"),
        "last_name": N_("Last name"),
        "email": N_("E-mail"),
        "phone": N_("Phone"),
        "manager_id": N_("Manager"),
        "head_id": N_("Head"),
        "department": N_("Department"),
        "location": N_("Location"),
        "timezone": N_("Time zone"),
        "locale": N_("Language"),
        "status": N_("Status"),
        "roles": N_("Roles"),
    },
    # For a field that the page at hand does not have.
    "field": {
        "context": N_("Details"),
        "requester": N_("Requester"),
        "request_type": N_("Request type"),
        "comment": N_("Comment"),
        "steps": N_("Steps"),
        "cursor": N_("Page"),
    },
}
# Arguments that hold another message, which may be a plain sentence.
_MESSAGES = ("problem", "part")
_QUOTED = re.compile(r"`([^`]*)`")


class _Quotable(str):
    def __repr__(self) -> str:
        return f"“{self}”"


@dataclass(frozen=True)
class Words:
    formats: Formats
    # For kinds of argument that only the page can put into words, such as `person` or `condition`.
    labellers: Mapping[str, Labeller] = field(default_factory=dict)

    def with_labels(self, **labellers: Labeller) -> "Words":
        return replace(self, labellers={**self.labellers, **labellers})

    def say(self, text: str) -> str:
        """Text that no bundle has stays as it is."""
        if not isinstance(text, Phrase):
            return text and self._template(text)
        shown = {name: self._argument(_kind(name), v) for name, v in text.arguments.items()}
        said = self._template(text.template)
        said = said % {name: _Quotable(value) for name, value in shown.items()} if shown else said
        # The English may have been given its capital after the template was filled in.
        return capitalised(said) if text[:1].isupper() and text[0] != text.template[0] else said

    def code(self, kind: str, code: str) -> str:
        """A code that has no label is at least written as words."""
        if label := CODES[kind].get(code) or CODES[kind].get(code.lower()):
            return self._template(label)
        return capitalised(code.rpartition(".")[2].replace("_", " "))

    def _template(self, english: str) -> str:
        return _QUOTED.sub(r"“\1”", translations(self.formats.locale.language).gettext(english))

    def _argument(self, kind: str, value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(self._argument(kind, item) for item in value)
        if isinstance(value, Phrase) or (isinstance(value, str) and kind in _MESSAGES):
            return self.say(value)
        if isinstance(value, datetime):
            return self.formats.moment(value)
        if isinstance(value, date):
            return self.formats.day(value)
        if isinstance(value, int | float):
            return self.formats.number(value)
        if kind in self.labellers:
            return self.labellers[kind](str(value))
        text = str(value).encode(errors="replace").decode()  # It may be what was refused.
        return self.code(kind, text) if kind in CODES else text


def arguments_of(text: object, kind: str) -> Iterator[str]:
    """Every argument of one kind or name, in this phrase and those within it."""
    for name, value in text.arguments.items() if isinstance(text, Phrase) else ():
        if isinstance(value, Phrase):
            yield from arguments_of(value, kind)
        elif kind in (name, _kind(name)):
            yield from map(str, value if isinstance(value, list | tuple) else [value])


def capitalised(text: str) -> str:
    """A translation may begin with an example such as an address, which must stay as it is."""
    is_word = text.partition(" ")[0].rstrip(",:;").isalpha()
    return text[:1].upper() + text[1:] if is_word else text


def _kind(name: str) -> str:
    return name.rpartition("_")[2]
