"""The base of every input model, and the value types that carry the documented limits."""

import json
from collections.abc import Iterable
from datetime import datetime, time
from difflib import get_close_matches
from functools import cache
from types import UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import InitErrorDetails

from ntf.errors import Invalid
from ntf.mistakes import KEY_PATTERN
from ntf.phrases import Phrase

MAX_DATA_BYTES = 32 * 1024
MAX_DATA_DEPTH = 16


def suggest(word: str, known: Iterable[str]) -> str:
    """The tail of a message about a misspelling; empty when nothing is close."""
    nearest = get_close_matches(word[:100], list(known), n=1)
    return Phrase("; did you mean %(name)r?", name=nearest[0]) if nearest else ""


class Model(BaseModel):
    """Immutable input that refuses unknown keys and suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_and_sizes(cls, value: Any) -> Any:
        if isinstance(value, dict):
            known = _keys(cls)
            for key, given in value.items():
                if key not in known:
                    raise ValueError(
                        Phrase(
                            "unknown key %(name)r%(hint)s",
                            name=str(key)[:100],
                            hint=suggest(str(key), known),
                        )
                    )
                if limit := known[key]:
                    _check_size(given, limit, key)
        return value

    @classmethod
    def parse(cls, value: Any) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise Invalid.from_pydantic(error.errors()) from None


def _without_defaults(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        field.pop("default", None)


class Patch(Model):
    """An omitted field stays as it was, and null clears one."""

    # A generated client would send a declared default, and so overwrite what was to stay.
    model_config = ConfigDict(json_schema_extra=_without_defaults)

    def given(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in self.model_fields_set}


@cache
def _keys(model: type[BaseModel]) -> dict[str, int | None]:
    """Each key, with its field's `max_length`."""
    return {
        key: _max_length(field)
        for name, field in model.model_fields.items()
        for key in (name, field.alias or name)
    }


def _max_length(hint: Any) -> int | None:
    if isinstance(hint, FieldInfo):
        parts = [*hint.metadata, hint.annotation]
    elif get_origin(hint) in (Annotated, Union, UnionType):
        parts = list(get_args(hint))
    else:
        return getattr(hint, "max_length", None)
    return next(filter(None, map(_max_length, parts)), None)


def _check_size(value: object, limit: int, *location: str) -> object:
    """Pydantic would first validate every item of a tuple or dict, and keep an error for each."""
    if isinstance(value, list | dict) and len(value) > limit:
        kind = "List" if isinstance(value, list) else "Dictionary"
        sizes = {"field_type": kind, "max_length": limit, "actual_length": len(value)}
        error = InitErrorDetails(type="too_long", loc=location, input=None, ctx=sizes)
        raise ValidationError.from_exception_data("input", [error])
    return value


def at_most(limit: int) -> tuple[Any, ...]:
    """`max_length` for a collection that is not itself a field of a `Model`."""
    return Field(max_length=limit), BeforeValidator(lambda value: _check_size(value, limit))


def storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("must be valid Unicode") from None
    return text


def printable(text: str, limit: int) -> str:
    """Foreign text that must be stored whatever it holds, such as another program's error."""
    return text[:limit].replace("\0", " ").encode(errors="replace").decode()


def _role_key(name: object) -> object:
    """`HR Manager` is `hr_manager`."""
    return "_".join(name.lower().split()) if isinstance(name, str) and len(name) < 200 else name


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError(Phrase("is required"))
    return text


def _subject(text: str) -> str:
    if len(storable(text).encode()) > 200:
        raise ValueError("is over the limit of 200 bytes")
    return text


def _check_json(value: dict[str, Any]) -> None:
    """Level by level, so that far too much is refused before it has all been looked at."""
    level: list[Any] = [value]
    count = 0
    for _ in range(MAX_DATA_DEPTH):
        level = [inner for item in level if isinstance(item, dict | list) for inner in _parts(item)]
        if (count := count + len(level)) > MAX_DATA_BYTES:
            raise ValueError("is over the limit of 32 KB")
        for item in level:
            if isinstance(item, str):
                storable(item)
    if any(isinstance(item, dict | list) for item in level):
        raise ValueError(Phrase("is over the limit of %(most)s levels deep", most=MAX_DATA_DEPTH))


def _parts(value: dict[str, Any] | list[Any]) -> list[Any]:
    return [*value, *value.values()] if isinstance(value, dict) else value


def _data(value: dict[str, Any]) -> dict[str, Any]:
    _check_json(value)
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError):
        raise ValueError("must be plain JSON, with finite numbers") from None
    if len(text.encode()) > MAX_DATA_BYTES:
        raise ValueError("is over the limit of 32 KB")
    return value


_zones = cache(available_timezones)


def _zone(name: str) -> str:
    if name not in _zones():
        raise ValueError(
            Phrase(
                "unknown time zone %(name)r%(hint)s", name=name[:100], hint=suggest(name, _zones())
            )
        )
    return name


def _instant(moment: datetime) -> datetime:
    # Near year 1 or 9999, moving a time to another zone overflows.
    if not 1970 <= moment.year <= 2999:
        raise ValueError("must be between the years 1970 and 2999")
    return moment


def _wall_clock(moment: time) -> time:
    if moment.tzinfo is not None:
        raise ValueError("must be a local time such as 09:00, with no offset")
    return moment


Text = Annotated[str, AfterValidator(storable)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)]
PersonId = Name
Key = Annotated[str, Field(pattern=KEY_PATTERN, max_length=64)]
RoleKey = Annotated[Key, BeforeValidator(_role_key)]
Subject = Annotated[str, Field(min_length=1), AfterValidator(_subject)]
Comment = Annotated[str, Field(max_length=4000), AfterValidator(storable)]
Remark = Annotated[Comment, AfterValidator(_not_blank)]
Data = Annotated[dict[str, Any], AfterValidator(_data)]
Zone = Annotated[str, AfterValidator(_zone)]
Instant = Annotated[AwareDatetime, AfterValidator(_instant)]
WallClock = Annotated[time, AfterValidator(_wall_clock)]
