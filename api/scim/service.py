"""Serves one call: puts the provider's dialect right, and hands it to the library."""

from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json
from scim2_models import PatchOp, Resource, ResponseParameters, SCIMException
from scim2_server.handler import AsyncScimHandler
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.routing import Operation
from scim2_server.service import ScimService

from api.scim import members, quirks
from api.scim.schemas import provider_with
from api.scim.storage import Storage
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.directory import queries, writes
from ntf.directory.scim import groups, settings
from ntf.directory.scim.users import Users
from ntf.errors import Invalid

# The library compares each value that is added with each that is there.
_MOST_VALUES = 200
_WRITES = (Operation.create, Operation.replace, Operation.patch, Operation.delete)


@dataclass(frozen=True)
class Call:
    method: str
    base_url: str
    path: str
    query: dict[str, str]
    body: Any

    def as_request(self) -> ScimRequest:
        body = b"" if self.body is None else to_json(self.body)
        return ScimRequest(self.method, self.base_url, self.path, self.query, body=body)

    def patching(self, operations: list[quirks.Operation]) -> "Call":
        values = (operation.get("value") for operation in operations)
        if sum(max(1, len(v)) if isinstance(v, list) else 1 for v in values) > _MOST_VALUES:
            problem = f"is over the limit of {_MOST_VALUES} values, a group's members apart"
            raise Invalid.field("Operations", problem)
        return replace(self, body={"schemas": [PatchOp.__schema__], "Operations": operations})


class _Service(ScimService):
    def patch_response(
        self, base_url: str, resource: Resource[Any], response_parameters: ResponseParameters[Any]
    ) -> ScimResponse:
        """With the user, as both providers' guides show it, where the library sends 204."""
        return self.replacement_response(base_url, resource, response_parameters)


async def serve(tx: Tx, caller: Caller, call: Call) -> ScimResponse:
    try:
        return await _serve(tx, caller, call)
    except SCIMException as error:
        await tx.connection.rollback()
        return _Service(provider_with(())).error_response(error)


async def _serve(tx: Tx, caller: Caller, call: Call) -> ScimResponse:
    target = ScimService.match(ScimRequest(call.method, call.base_url, call.path))
    if target.operation in _WRITES:
        await writes.begin_writing(tx, caller)
    handler = await _handler(tx, caller)
    match target.operation, (target.endpoint or "").lower():
        case Operation.patch, "groups":
            return await _patch_group(tx, caller, handler, call, str(target.resource_id))
        case Operation.patch, "users":
            operations = list(map(quirks.for_user, quirks.operations(call.body)))
            if not operations:
                return await handler.handle(replace(call, method="GET").as_request())
            call = call.patching(operations)
        case Operation.create | Operation.replace, "users":
            call = replace(call, body=quirks.user(call.body))
        case Operation.search, _:
            call = replace(call, query=_with_standard_filter(call.query))
        case Operation.search_with_body, _ if isinstance(call.body, dict):
            call = replace(call, body=_with_standard_filter(call.body))
    return await handler.handle(call.as_request())


async def _handler(tx: Tx, caller: Caller) -> AsyncScimHandler:
    fields = await queries.declared_fields(tx)
    chosen = await settings.in_force(tx, fields)
    provider = provider_with(tuple(sorted(k for k, s in chosen.fields.items() if s == "extension")))
    storage = Storage(tx, caller, provider, Users(tx, caller, chosen, fields))
    return AsyncScimHandler(_Service(provider), storage)


async def _patch_group(
    tx: Tx, caller: Caller, handler: AsyncScimHandler, call: Call, id: str
) -> ScimResponse:
    operations = quirks.operations(call.body)
    if others := [operation for operation in operations if not members.concern_members(operation)]:
        await handler.handle(call.patching(others).as_request())
    held = set((await groups.members_of(tx, [id]))[id])
    wanted = members.patched(held, list(filter(members.concern_members, operations)))
    await groups.set_members(tx, caller, id, wanted)
    if "attributes" in call.query:
        return await handler.handle(replace(call, method="GET").as_request())
    return ScimResponse(HTTPStatus.NO_CONTENT)


def _with_standard_filter(search: dict[str, Any]) -> dict[str, Any]:
    return {
        name: quirks.filter(value) if name.lower() == "filter" and isinstance(value, str) else value
        for name, value in search.items()
    }
