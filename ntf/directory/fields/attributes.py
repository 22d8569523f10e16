"""The fields that a tenant adds to its people, and the values that each type takes. Pure."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import Name, Patch, amounts, storable, suggest

MAX_FIELDS = 100
MAX_TEXT = 200

FieldType = Literal["TEXT", "NUMBER", "BOOLEAN", "DATE", "PERSON"]
# A date is ISO text, and a person is an id.
Value = bool | int | float | str
Attributes = Mapping[str, Value]
# Only its field's type can say what is wrong with it.
GivenValue = Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]

_KEY = re.compile(r"[a-z][a-z0-9_]*")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# CEL cannot read `requester.attributes.in`.
_KEYWORDS = ("in", "true", "false", "null")


def _key(text: str) -> str:
    if text in _KEYWORDS:
        raise ValueError(Phrase("is a word that conditions use; choose another"))
    if not _KEY.fullmatch(text):
        raise ValueError(
            Phrase("must begin with a letter, and have only small letters, digits and underscores")
        )
    return text


FieldKey = Annotated[str, Field(max_length=64), AfterValidator(_key)]


class FieldChange(Patch):
    label: Name | None = Field(None, description="Without one, it is made from the key.")
    type: FieldType


class PersonField(BaseModel):
    key: str
    label: str
    type: FieldType


Fields = Mapping[str, PersonField]


def checked(type: FieldType, value: Any) -> Value:
    """As it is stored. Nothing is converted, so "25000" is no number and 1 is not yes."""
    match type:
        case "NUMBER":
            return _number(value)
        case "BOOLEAN" if isinstance(value, bool):
            return value
        case "BOOLEAN":
            raise ValueError(Phrase("must be yes or no").in_api("must be true or false"))
        case "DATE":
            return _date(value)
    return _text(value)


def _number(value: Any) -> Value:
    if not amounts.is_number(value):
        raise ValueError(Phrase("must be a number"))
    if abs(value) > amounts.LARGEST:
        raise ValueError(Phrase("is over the limit of %(most)s", most=f"{amounts.LARGEST:,}"))
    return amounts.as_number(amounts.exact(value))


def _date(value: Any) -> str:
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        with suppress(ValueError):
            return date.fromisoformat(value).isoformat()
    raise ValueError(Phrase("must be a date written as YYYY-MM-DD"))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(Phrase("must be text"))
    if not value.strip():
        raise ValueError(Phrase("is empty").in_api("is empty; null clears a field"))
    if len(value) > MAX_TEXT:
        raise ValueError(Phrase("is over the limit of %(most)s characters", most=MAX_TEXT))
    return storable(value)


def read(fields: Fields, given: Mapping[str, Any]) -> dict[str, Value | None]:
    """Refuses an undeclared key, and a value of the wrong type."""
    values = {}
    for key, value in given.items():
        if key not in fields:
            hint = suggest(key, fields)
            problem = Phrase("%(name)r is not a person field%(hint)s", name=key, hint=hint)
            raise Invalid.field("attributes", problem, code="unknown_field")
        try:
            values[key] = None if value is None else checked(fields[key].type, value)
        except ValueError as error:
            raise Invalid.field(f"attributes.{key}", str(error)) from None
    return values


def merged(held: Attributes | None, values: Mapping[str, Value | None]) -> Attributes:
    """Key by key. None clears one."""
    return {key: value for key, value in {**(held or {}), **values}.items() if value is not None}
