"""The API's routes read the names for an answer before their transaction ends.

`People` adds them to the answer. Left to read them itself, it needs a second transaction.
"""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.types import Scope

from api.deps import NAME_AHEAD, OPEN_SESSION
from api.mentions import member_of


def names_member(scope: Scope, status: int, headers: Headers) -> str | None:
    """The member in which this answer of a route gets its names, if it gets any."""
    whole_json = headers.get("content-type") == "application/json" and "content-length" in headers
    if status >= 300 or not whole_json:
        return None
    route = scope["route"]
    model = route.responses.get(status, {}).get("model", route.response_model)
    return member_of(model) if model else None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_and_name(request: Request) -> Response:
            response = await handle(request)
            session = request.scope.get(OPEN_SESSION)
            if session and names_member(request.scope, response.status_code, response.headers):
                await request.scope[NAME_AHEAD](session[0], response.body)
            return response

        return handle_and_name


Router = partial(APIRouter, route_class=_Route)
