"""What each file of a folder holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from ntf.approvals.chains import Chain
from ntf.approvals.setup.request_types import RequestTypeInput, TypeStatus
from ntf.directory.fields.attributes import FieldChange, FieldKey
from ntf.directory.hours.working_time import Calendar
from ntf.errors import Invalid, NtfError, RateLimited, Unavailable
from ntf.notices.intake.subscriptions import NewSubscription
from ntf.notices.types.definitions import Locale, Wording, normal_locale
from ntf.values import Key, Model, Name

SETTINGS = "settings"
PERSON_FIELDS = "person-fields"
CALENDARS = "calendars"
SUBSCRIPTIONS = "subscriptions"
# These two are folders, with a file for each key.
REQUEST_TYPES = "request-types"
NOTICES = "notices"

# By name, such as `settings` or `request-types/leave`: plain values, as the file has them.
Documents = dict[str, Any]


class Removal(Model):
    """Only this removes anything. What a file leaves out stays as it is."""

    remove: Literal[True]


class Cancellation(Removal):
    effective_from: date


def _or(kept: type[Model], removed: type[Removal] = Removal) -> BeforeValidator:
    """Chooses here, since a union would report the faults of both."""
    return BeforeValidator(
        lambda value: (
            removed if isinstance(value, dict) and "remove" in value else kept
        ).model_validate(value)
    )


def _distinct_keys(normal: Callable[[str], str] = str) -> BeforeValidator:
    """Also makes text of a key that YAML read as a number, such as the location 101."""

    def check(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        seen: dict[str, Any] = {}
        for key in value:
            if key is None or isinstance(key, bool):
                raise ValueError("a key that reads true, false or null must be in quotes")
            if (first := seen.setdefault(normal(str(key)), key)) != key:
                raise ValueError(f"the keys {first!r} and {key!r} mean the same")
        return {str(key): item for key, item in value.items()}

    return BeforeValidator(check)


class TypeFile(Model):
    """A request type and its chains."""

    key: Key
    status: TypeStatus | None = Field(None, description="Without one, a chain makes it LIVE.")
    owner: Key | None = Field(None, description="The service whose type it is, for good.")
    show_in_chat: bool | None = Field(None, description="Whether chat shows a request's fields.")
    type: RequestTypeInput | None = None
    chain: Chain | None = Field(None, description="The chain in force.")
    scheduled: list[Annotated[Chain | Cancellation, _or(Chain, Cancellation)]] = Field(
        default=[], max_length=100, description="Each takes over on its `effective_from`."
    )
    drafts: list[Chain] = Field(default=[], max_length=1000)

    @model_validator(mode="after")
    def _one_chain_a_day(self) -> Self:
        days = [self.chain and self.chain.effective_from]
        for at, entry in enumerate(self.scheduled):
            if entry.effective_from is None:
                raise ValueError(f"scheduled.{at}.effective_from: is required")
            if entry.effective_from in days:
                raise ValueError(f"scheduled.{at}: another chain starts on {entry.effective_from}")
            days.append(entry.effective_from)
        return self


class NoticeFile(Model):
    """What the tenant makes of a notice type."""

    enabled: bool | None = None
    wording: Annotated[
        dict[Locale, Annotated[Wording | Removal, _or(Wording)]], _distinct_keys(normal_locale)
    ] = Field(default={}, description="By locale, such as en or hi-IN.")


class SubscriptionEntry(NewSubscription):
    remove: bool = Field(False, description="Removes the subscription that is exactly this one.")


PersonFields = Annotated[
    dict[FieldKey, Annotated[FieldChange | Removal, _or(FieldChange)]], _distinct_keys()
]
Calendars = Annotated[dict[Name, Annotated[Calendar | Removal, _or(Calendar)]], _distinct_keys()]

FILES: dict[str, TypeAdapter[Any]] = {
    # Only the tenant's present settings can say whether a part of them is valid.
    SETTINGS: TypeAdapter(Annotated[dict[str, Any], _distinct_keys()]),
    PERSON_FIELDS: TypeAdapter(PersonFields),
    CALENDARS: TypeAdapter(Calendars),
    SUBSCRIPTIONS: TypeAdapter(list[SubscriptionEntry]),
}
FOLDERS: dict[str, TypeAdapter[Any]] = {
    REQUEST_TYPES: TypeAdapter(TypeFile),
    NOTICES: TypeAdapter(NoticeFile),
}


@dataclass
class Folder:
    """As it was read. `contents` and `paths` are by name."""

    root: Path
    contents: dict[str, Any] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        return self.paths.get(name, self.root / f"{name}.yaml")

    def within(self, folder: str) -> dict[str, Any]:
        """By key."""
        parts = ((*name.partition("/"), content) for name, content in self.contents.items())
        return {key: content for first, _, key, content in parts if first == folder}


@contextmanager
def naming(path: Path, key: str = "") -> Iterator[None]:
    """Puts the file and the key before any refusal."""
    try:
        yield
    except (Unavailable, RateLimited):
        raise
    except NtfError as error:
        lines = []
        for one in error.details.get("errors") or [{"field": "", "message": error.message}]:
            place = ".".join(filter(None, [key, one["field"].removesuffix(".[key]")]))
            lines.append(": ".join(filter(None, [str(path), place, one["message"]])))
        raise Invalid("\n".join(lines), code=error.code) from None
