"""Finds every list and map in the API's bodies, so a new one is tried without being named."""

import re
from dataclasses import dataclass
from pprint import pformat

import pytest

from ntf.access.permissions import SERVICE_ROLES

# Any person may call these, so there is no permission to check first.
OPEN_TO_ALL = re.compile(
    r"/(tasks/bulk|tasks/{task_id}/approve|delegations.*|preferences|workflows/{key}/preview"
    r"|instances/{instance_id}/comments|questions/{question_id}/answer)"
)
ANY_ID = "00000000-0000-7000-8000-000000000000"


@dataclass
class Collection:
    method: str
    path: str
    place: tuple
    schema: dict

    @property
    def limit(self):
        return self.schema.get("maxItems", self.schema.get("maxProperties"))

    async def overfill(self, client):
        """Every item is invalid, so one that is looked at shows as an error of its own."""
        body = [None] * (self.limit + 50)
        if self.schema["type"] == "object":
            body = dict.fromkeys(f"?{n}" for n in range(len(body)))
        for key in reversed(self.place):
            body = [body] if key == 0 else {key: body}
        path = self.path.replace("{channel}", "EMAIL").replace("{number}", "1")
        return await client.request(self.method, re.sub(r"{\w+}", ANY_ID, path), json=body)


def within(schema, named, place=(), seen=()):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in seen:
            yield from within(named[name], named, place, (*seen, name))
        return
    parts = list(schema.get("properties", {}).items())
    values = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    if schema.get("type") == "array" and "prefixItems" not in schema:
        yield place, schema
        parts.append((0, schema["items"]))
    # A map of anything at all is `Data`, whose limit is in bytes.
    elif typed := [value for value in values if isinstance(value, dict) and value]:
        yield place, schema
        keys = named.get(schema.get("propertyNames", {}).get("$ref", "").rpartition("/")[2], {})
        parts.append((keys.get("enum", ["en"])[0], typed[0]))
    for key, part in parts:
        yield from within(part, named, (*place, key), seen)
    for choice in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from within(choice, named, place, seen)


@pytest.fixture(scope="module")
def collections(idle_app, routes):
    named = idle_app.openapi()["components"]["schemas"]
    return [
        Collection(method, path, place, schema)
        for method, path, operation in routes
        for content in operation.get("requestBody", {}).get("content", {}).values()
        for place, schema in within(content["schema"], named)
    ]


def test_every_list_has_a_limit(collections):
    assert ("/people/{id}", ("roles",)) in [(found.path, found.place) for found in collections]
    assert [(found.path, found.place) for found in collections if found.limit is None] == []


async def test_a_list_over_its_limit_is_refused_before_any_item_is_read(idle_org, collections):
    suite, wrong = await idle_org.service("suite", list(SERVICE_ROLES)), {}
    for found in collections:
        field = ".".join(map(str, found.place))
        errors = (await found.overfill(suite)).json().get("errors", [])
        said = [error for error in errors if error["field"].startswith(field)]
        if len(said) != 1 or str(found.limit) not in said[0]["message"].replace(",", ""):
            wrong[found.method, found.path, field] = said[:2] or errors[:2]
    assert not wrong, pformat(wrong)


async def test_permission_is_checked_before_a_list_is(idle_org, collections):
    eve = await idle_org.person("eve")
    guarded = {(c.method, c.path): c for c in collections if not OPEN_TO_ALL.fullmatch(c.path)}
    answers = {route: (await found.overfill(eve)).status_code for route, found in guarded.items()}
    assert {route: status for route, status in answers.items() if status != 403} == {}
