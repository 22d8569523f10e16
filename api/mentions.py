"""Whom an answer names by id, and which kinds of answer can name anyone.

A field at any depth holds people if its name says so (`holds_people`). In a context, the request
type's schema says so.
"""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json, to_json

from api.console.context_fields import Field, fields_of
from ntf.access import audit
from ntf.approvals.setup.request_types import context_schemas
from ntf.db import Tx
from ntf.directory.names import names_of

Schema = Mapping[str, Any]
Names = dict[str, dict[str, str]]

PERSON_FIELDS = frozenset(
    {
        *audit.PERSON_DETAILS,
        *("people", "person_id", "recipient", "initiator", "actor", "target", "author"),
        *("via", "holders", "asker", "watchers", "mentions"),
        *("approver", "approvers", "former_approvers", "automatic", "asked"),
        *("uploader", "left_out", "by_approver"),
    }
)
# Their keys are a tenant's or a module's own, and may be any of the above by chance.
_FREE_FORM = ("attributes", "context_schema", "data_schema")
_NAMES_SCHEMA = {
    "type": "object",
    "readOnly": True,
    "description": "By id, everyone whom the answer names. Only at the top of an answer.",
    "additionalProperties": {
        "type": "object",
        "required": ["name"],
        "properties": {"name": {"type": "string"}},
    },
}


@lru_cache(maxsize=2048)
def holds_people(field: str) -> bool:
    # `raised_by` says what kind of caller may raise a type.
    return field in PERSON_FIELDS or (field.endswith(("_by", "_for")) and field != "raised_by")


def member_for(schema: Schema, definitions: Mapping[str, Schema]) -> str | None:
    """Where an answer of this schema gets its names. None if it names nobody, or has them."""
    schema = definitions.get(_referred(schema), schema)
    fields = _fields(schema, definitions, set())
    if "properties" not in schema or not any(map(holds_people, fields)):
        return None
    if own := schema["properties"].get("people"):
        # In a dry run, `people` has been a count since the first release.
        return None if own.get("type") == "object" else "names"
    return "people"


def describe_people(document: dict[str, Any], prefix: str) -> None:
    """Declares in the OpenAPI document what the middleware adds."""
    definitions = document["components"]["schemas"]
    answers = [
        response.get("content", {}).get("application/json", {}).get("schema", {})
        for path, operations in document["paths"].items()
        if path.startswith(prefix)
        for operation in operations.values()
        for response in operation["responses"].values()
    ]
    for name, member in {_referred(one): member_for(one, definitions) for one in answers}.items():
        if name and member:
            definitions[name]["properties"][member] = _NAMES_SCHEMA
    definitions["ProblemDetails"]["properties"]["people"] = _NAMES_SCHEMA


def _referred(schema: Schema) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _fields(schema: Schema, definitions: Mapping[str, Schema], seen: set[str]) -> Iterator[str]:
    if (name := _referred(schema)) and name not in seen:
        seen.add(name)
        yield from _fields(definitions[name], definitions, seen)
    properties = schema.get("properties", {})
    yield from properties
    within = [*properties.values(), schema.get("items"), schema.get("additionalProperties")]
    for part in (*within, *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        if isinstance(part, dict):
            yield from _fields(part, definitions, seen)


@cache
def member_of(model: Any) -> str | None:
    schema = TypeAdapter(model).json_schema(mode="serialization")
    return member_for(schema, schema.get("$defs", {}))


@lru_cache(maxsize=256)
def _person_fields(schema: bytes) -> list[tuple[Field, list[Field]]]:
    """Each with its columns of people, if it is a table. `counterpart` needs no declaring."""
    found = []
    for field in fields_of(from_json(schema), {"counterpart": ""}):
        columns = [column for column in field.columns if column.kind == "person"]
        if columns or field.kind == "person":
            found.append((field, columns))
    return found


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


class Mentions:
    """The ids in an answer. Text that is nobody's id does no harm, since it finds no name."""

    def __init__(self, answer: object) -> None:
        self.ids: set[str] = set()
        self._contexts: list[tuple[str, dict[str, Any]]] = []
        self._read(answer, None)

    def _read(self, value: object, request_type: str | None) -> None:
        if isinstance(value, list):
            for item in value:
                self._read(item, request_type)
        elif isinstance(value, dict):
            request_type = value.get("request_type", request_type)
            for key, part in value.items():
                if holds_people(key):
                    self._note(part)
                if key == "context" and isinstance(part, dict):
                    if isinstance(request_type, str):
                        self._contexts.append((request_type, part))
                elif isinstance(part, list | dict) and key not in _FREE_FORM:
                    self._read(part, request_type)

    def _note(self, value: object) -> None:
        """An id, a list of them, a map by id, or a report's rows, whose `key` is the id."""
        if isinstance(value, str):
            self.ids.add(value)
        elif isinstance(value, list | dict):
            for item in value:
                self._note(item.get("key") if isinstance(item, dict) else item)

    async def names(self, tx: Tx) -> Names:
        texts = (text for _, context in self._contexts for text in _texts(context))
        found = await names_of(tx, self.ids.union(texts))
        # Few contexts hold anyone's id, and only those are worth reading schemas for.
        if found.keys() - self.ids:
            await self._read_contexts(tx)
        return {id: {"name": found[id]} for id in sorted(self.ids & found.keys())}

    async def _read_contexts(self, tx: Tx) -> None:
        schemas = await context_schemas(tx, {key for key, _ in self._contexts})
        fields = {key: _person_fields(to_json(schema)) for key, schema in schemas.items()}
        for key, context in self._contexts:
            for field, columns in fields.get(key, ()):
                value = field.value_in(context)
                if columns and isinstance(value, list):
                    value = [column.value_in(line) for line in value for column in columns]
                self._note(value)


def people_in(answer: BaseModel | None) -> set[str]:
    """For a page that draws an answer with no context in it."""
    return Mentions(answer and answer.model_dump()).ids
