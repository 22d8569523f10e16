"""What a SCIM user says about a person. Pure."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from ntf.directory.fields.attributes import MAX_FIELDS, FieldKey, FieldType, Value, checked
from ntf.directory.imports.cells import FLAGS, tidy
from ntf.directory.imports.readings import as_date
from ntf.errors import Invalid
from ntf.values import Model, amounts

ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
# Has an attribute for each person field whose source is `extension`.
EXTENSION = "urn:ietf:params:scim:schemas:extension:ntf:2.0:User"

MANAGER = "manager_id"
ATTRIBUTE = "attributes."

Resource = Mapping[str, Any]
# By the name of the person's field, or `attributes.KEY`. None where the user has no value.
Texts = dict[str, str | None]

IdSource = Literal["employeeNumber", "externalId", "userName"]
Source = Literal[
    "title",
    "userType",
    "employeeNumber",
    "costCenter",
    "organization",
    "division",
    "department",
    "addresses.formatted",
    "addresses.locality",
    "addresses.region",
    "addresses.country",
]

_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]{1,30})?")


class ScimSettings(Model):
    id_from: IdSource | None = Field(
        default=None, description="Without one, the first of the three that a new user has."
    )
    location_from: Source | None = Field(default=None, description="Without one, it is not set.")
    fields: dict[FieldKey, Source | Literal["extension"]] = Field(
        default_factory=dict, max_length=MAX_FIELDS, description="What fills each person field."
    )


def read(user: Resource, source: str) -> str | None:
    if source.startswith("addresses."):
        return _text(_chosen(user, "addresses").get(source.removeprefix("addresses.")))
    return _text(user.get(source) or user.get(ENTERPRISE, {}).get(source))


def person_id(user: Resource, settings: ScimSettings) -> str:
    sources = (
        [settings.id_from] if settings.id_from else ["employeeNumber", "externalId", "userName"]
    )
    for source in sources:
        if found := read(user, source):
            return found
    raise Invalid.field(sources[-1], "is required, since people's ids are taken from it")


def manager_of(user: Resource) -> str | None:
    return _text(user.get(ENTERPRISE, {}).get("manager", {}).get("value"))


def texts_of(user: Resource, settings: ScimSettings) -> Texts:
    name = user.get("name", {})
    in_parts = " ".join(name.get(part, "") for part in ("givenName", "familyName"))
    # A desk's number would replace the one that takes texts.
    phones = [
        p for p in user.get("phoneNumbers", ()) if p.get("type", "mobile").lower() == "mobile"
    ]
    languages = read(user, "preferredLanguage") or read(user, "locale") or ""
    texts = {
        "name": read(user, "displayName") or _text(name.get("formatted")) or _text(in_parts),
        "email": _text(_chosen(user, "emails").get("value")),
        "phone": _text(phones[0].get("value")) if phones else None,
        "department": read(user, "department"),
        "timezone": read(user, "timezone"),
        "locale": _text(re.split("[,;]", languages)[0]),
        MANAGER: manager_of(user),
    }
    if settings.location_from:
        texts["location"] = read(user, settings.location_from)
    for key, source in settings.fields.items():
        own = _text(user.get(EXTENSION, {}).get(key))
        texts[ATTRIBUTE + key] = own if source == "extension" else read(user, source)
    return texts


def changed(before: Texts, after: Texts) -> Texts:
    """So what was never sent clears nothing, and a correction in NTF stands until the next one."""
    return {field: text for field, text in after.items() if text != before.get(field)}


def value_of(type: FieldType, text: str) -> Value:
    """Providers send most things as text. One value alone cannot show what 1,250 or 01/02 means."""
    value: Any = text
    if type == "NUMBER" and _NUMBER.fullmatch(text):
        value = amounts.as_number(Decimal(text))
    elif type == "BOOLEAN":
        value = FLAGS.get(text.lower())
    elif type == "DATE" and len(days := set(as_date(text).values())) == 1:
        value = days.pop()
    return checked(type, value)


def _chosen(user: Resource, attribute: str) -> Resource:
    """The primary entry, else the one for work, else the first that is not for home."""

    def kind(entry: Resource) -> str:
        return str(entry.get("type", "")).lower()

    # Removing an entry's value leaves its type behind.
    filled = (e for e in user.get(attribute, ()) if e.keys() - {"type", "primary", "display"})
    entries = [e for e in filled if e.get("primary") or kind(e) != "home"]
    return min(entries, key=lambda e: (not e.get("primary"), kind(e) != "work"), default={})


def _text(value: str | None) -> str | None:
    return tidy(value or "") or None
