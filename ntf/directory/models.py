"""People and their roles, as they are read and as they are changed."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

import phonenumbers
from babel.core import get_locale_identifier, parse_locale
from pydantic import AfterValidator, Field

from ntf.directory.fields.attributes import MAX_FIELDS, Attributes, GivenValue
from ntf.phrases import Phrase
from ntf.values import Model, Name, Patch, PersonId, RoleKey, Zone

Status = Literal["ACTIVE", "INVITED", "PORTAL", "INACTIVE"]

# One mailbox, with nothing in it that could end a header or name a second recipient.
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){0,8}")
_E164 = re.compile(r"\+[1-9][0-9]{7,14}")
_LOCALE = re.compile(r"[A-Za-z]{2,3}(_[A-Za-z0-9]{2,8}){0,2}")


def email_address(text: str) -> str:
    if len(text) > 254 or not _ADDRESS.fullmatch(text):
        raise ValueError("must be an e-mail address such as eve@example.com")
    return text


def phone_number(text: str) -> str:
    """In E.164. A number with no country code is refused, since a guess could text a stranger."""
    # Parsing is half the cost of importing a row, and a number in this form needs none.
    if _E164.fullmatch(text):
        return text
    try:
        number = phonenumbers.parse(text)
    except phonenumbers.NumberParseException:
        number = None
    if number is None or not phonenumbers.is_possible_number(number):
        raise ValueError("must be a number with its country code, such as +91 98765 43210")
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _locale(text: str) -> str:
    name = text.replace("-", "_")
    if not _LOCALE.fullmatch(name):
        problem = Phrase("must be a language code such as en or hi")
        raise ValueError(problem.in_api("must be a language code such as en or en_IN"))
    return get_locale_identifier(parse_locale(name))


Email = Annotated[str, AfterValidator(email_address)]
Phone = Annotated[str, Field(max_length=40), AfterValidator(phone_number)]
Locale = Annotated[str, AfterValidator(_locale)]


class Role(Model):
    """Org-wide when it names neither a location nor a department."""

    role: RoleKey
    location: Name | None = None
    department: Name | None = None

    def __str__(self) -> str:
        """As a roles cell spells it: `hr_manager@Pune`, or `hr_manager@Pune/Sales`."""
        scope = (self.location or "") + (f"/{self.department}" if self.department else "")
        return f"{self.role}@{scope}" if scope else self.role


def in_order(roles: tuple[Role, ...]) -> tuple[Role, ...]:
    return tuple(sorted(set(roles), key=lambda r: (r.role, r.location or "", r.department or "")))


# None where they are withheld from the reader, who is then sent no such key.
_Withheld = Annotated[Attributes | None, Field(exclude_if=lambda value: value is None)]
_NO_ATTRIBUTES: Attributes = {}


@dataclass(frozen=True, slots=True)
class Person:
    # Not a pydantic model, because an import holds half a million of these.
    id: str
    name: str
    email: str | None = None
    phone: str | None = None
    manager_id: str | None = None
    department: str | None = None
    location: str | None = None
    timezone: str | None = None
    locale: str | None = None
    status: Status = "ACTIVE"
    roles: tuple[Role, ...] = ()
    attributes: _Withheld = field(default_factory=lambda: _NO_ATTRIBUTES)

    @property
    def active(self) -> bool:
        return self.status == "ACTIVE"

    def holds(self, role: str) -> bool:
        return any(held.role == role for held in self.roles)


class PersonChange(Patch):
    """An omitted field stays as it was, and null clears one. A new person needs a name."""

    name: Name = Field(default_factory=str)
    email: Email | None = None
    phone: Phone | None = None
    manager_id: PersonId | None = None
    department: Name | None = None
    location: Name | None = None
    timezone: Zone | None = None
    locale: Locale | None = None
    status: Status = "ACTIVE"
    roles: Annotated[tuple[Role, ...], Field(max_length=200), AfterValidator(in_order)] = ()
    attributes: dict[Name, GivenValue] = Field(
        default_factory=dict, max_length=MAX_FIELDS, description="Merged key by key."
    )
