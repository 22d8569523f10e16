"""Puts /embed together. Only `ntf.js` is public; the other routes are for its elements."""

from fastapi import FastAPI, Request, Response

from api.console.embed import script, views
from api.console.visits import GuestVisit
from api.problems import answer_errors_as_problems, problem
from ntf.errors import NtfError
from ntf.runtime import Runtime

VIEWS = "/embed/views"


def mount_embed(app: FastAPI, runtime: Runtime) -> None:
    parts = FastAPI(openapi_url=None)
    parts.state.runtime = runtime
    parts.state.sections = []
    parts.include_router(views.router)
    answer_errors_as_problems(parts)

    @parts.exception_handler(NtfError)
    async def translated(request: Request, error: NtfError) -> Response:
        visit: GuestVisit = getattr(request.state, "visit", None) or GuestVisit(request)
        return problem(error.status, error.code, visit.translate(error.message))

    app.add_route("/embed/ntf.js", script.serve, include_in_schema=False)
    app.mount(VIEWS, parts)
