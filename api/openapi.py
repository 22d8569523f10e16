"""Adds to the OpenAPI document what holds for every route, and so is declared on none."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute, iter_route_contexts

from api import etags
from api.downloads import BYTES
from api.mentions import describe_people
from api.middleware.idempotency import HEADER, MAX_KEY_LENGTH

_TEXT = {"type": "string"}
_PROBLEM = {
    "type": "object",
    "description": "An RFC 9457 problem. Programs should read `code`; people, `detail`.",
    "required": ["type", "title", "status", "code", "detail"],
    "properties": {
        **dict.fromkeys(["type", "title", "code", "detail"], _TEXT),
        "status": {"type": "integer"},
        "errors": {
            "type": "array",
            "items": {"type": "object", "properties": {"field": _TEXT, "message": _TEXT}},
        },
    },
}
_REFUSALS = {
    "401": "The token is missing, unknown, expired or revoked",
    "403": "The caller may not do this",
    "404": "It does not exist, or the caller may not see it",
    "409": "It is closed, stale or in conflict",
    "413": "The body is over 1 MiB, or a file is over 20 MB",
    "422": "The input is invalid",
    "429": "The token has made too many calls",
    "503": "PostgreSQL or Temporal is not available; repeat the call with the same key",
}
_STALE = "`If-Match` names an ETag that is no longer current; nothing was changed"
_ETAG = {"description": "Send it as `If-Match` with a later change", "schema": _TEXT}
_KEY = {
    "name": HEADER,
    "in": "header",
    "description": "Any text that is new for each call. A repeat gets the first call's answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}
# Classes that share a name. Generators go by a schema's title, and would leave out all but one.
_PUBLIC_NAMES = {
    "Replay-Input": "WebhookReplay",
    "Replay-Output": "WorkflowReplay",
    "ntf__approvals__setup__previews__Preview": "WorkflowPreview",
    "ntf__channels__models__Problem": "ChannelProblem",
    "ntf__deliveries__models__Status": "DeliveryStatus",
    "ntf__notices__intake__requests__Problem": "NotificationProblem",
    "ntf__notices__types__overrides__Preview": "TemplatePreview",
    "ntf_client__payloads__Status": "InstanceStatus",
}


def operation_id(route: APIRoute) -> str:
    """The function's name. Generated clients call it so, and a test keeps it from changing."""
    return route.name


def describe_conventions(app: FastAPI, prefix: str) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        # FastAPI keeps the document it returns, so the changes are made to it only once.
        document = generate()
        if "responses" not in document["components"]:
            _add_conventions(document, prefix)
            _add_etags(document, app)
            describe_people(document, prefix)
            _name_schemas(document)
            _suit_generators(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _add_conventions(document: dict[str, Any], prefix: str) -> None:
    components = document["components"]
    components["schemas"]["ProblemDetails"] = _PROBLEM
    for replaced in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(replaced, None)
    components["responses"] = {
        status: _response(status, meaning)
        for status, meaning in (_REFUSALS | {"412": _STALE}).items()
    }
    refusals = {status: {"$ref": f"#/components/responses/{status}"} for status in _REFUSALS}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if path.startswith(prefix) or "422" in operation["responses"]:
                operation["responses"] |= refusals
            if method == "post" and "security" in operation:
                declared = operation.get("parameters", [])
                others = [p for p in declared if p["name"].lower() != HEADER.lower()]
                operation["parameters"] = [*others, _KEY]


def _add_etags(document: dict[str, Any], app: FastAPI) -> None:
    for route in iter_route_contexts(app.routes):
        operations = document["paths"].get(route.path_format, {})
        for operation in (operations[m.lower()] for m in route.methods or () if operations):
            used = {dependency.call for dependency in route.dependant.dependencies}
            responses = operation["responses"]
            if used & {etags.Tagging, etags.Precondition} and "200" in responses:
                responses["200"]["headers"] = {"ETag": _ETAG}
            if etags.Precondition in used:
                responses["412"] = {"$ref": "#/components/responses/412"}
                # Lines of the header may repeat, but a client needs to know only of one.
                next(p for p in operation["parameters"] if p["name"] == etags.HEADER)["schema"] = (
                    _TEXT
                )


def _name_schemas(document: dict[str, Any]) -> None:
    text = json.dumps(document)
    for given, public in _PUBLIC_NAMES.items():
        text = text.replace(f'{given}"', f'{public}"')  # As a key, and at the end of a `$ref`.
    document.update(json.loads(text))
    for name, schema in document["components"]["schemas"].items():
        if name in _PUBLIC_NAMES.values():
            schema["title"] = name


def _suit_generators(document: dict[str, Any]) -> None:
    """Rewords what is valid OpenAPI, but more than openapi-python-client understands."""
    for schema in document["components"]["schemas"].values():
        for field in schema.get("properties", {}).values():
            if "anyOf" in field and isinstance(field.get("default"), dict):
                del field["default"]  # Or it skips the whole schema.
    for operations in document["paths"].values():
        for operation in operations.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                match body["schema"]:
                    case {"anyOf": [model, {"type": "null"}]}:
                        body["schema"] = model  # Or a call with no body raises a TypeError.
            content = operation["responses"].get("200", {}).get("content", {})
            if {"schema": BYTES} in content.values():
                content["application/octet-stream"] = {"schema": BYTES}  # Or it reads no file.


def _response(status: str, meaning: str) -> dict[str, Any]:
    schema = {"$ref": "#/components/schemas/ProblemDetails"}
    response: dict[str, Any] = {
        "description": meaning,
        "content": {"application/problem+json": {"schema": schema}},
    }
    if status in ("429", "503"):
        seconds = {"description": "Seconds to wait", "schema": {"type": "integer"}}
        response["headers"] = {"Retry-After": seconds}
    return response
