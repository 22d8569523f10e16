"""The one route. The library finds the operation, inside the caller's transaction."""

from fastapi import APIRouter, Request, Response

from api.deps import Bearer
from api.middleware.limits import JSON_BODY
from api.scim.answers import PREFIX, answer, refusal
from ntf.errors import Forbidden, NtfError

router = APIRouter(prefix=PREFIX, include_in_schema=False)


@router.api_route("/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
async def scim(request: Request, path: str, bearer: Bearer) -> Response:
    try:
        async with bearer.session() as (tx, caller):
            # Not an admin, who could make an owner by adding someone to a group.
            if caller.person or not caller.holds("directory"):
                raise Forbidden("SCIM needs a service key with the role `directory`.")
            # The libraries are slow to import, and most installations never need them.
            from api.scim.service import Call, serve

            base_url, body = bearer.runtime.config.url + PREFIX, request.scope.get(JSON_BODY)
            call = Call(request.method, base_url, path, dict(request.query_params), body)
            response = await serve(tx, caller, call)
    except NtfError as error:
        return refusal(error)
    return answer(response.status, response.body, response.headers)
