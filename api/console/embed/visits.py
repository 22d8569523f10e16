"""One call from an element. It brings a person's token, so no cookie is read or needed."""

import hashlib
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import FormData

from api.console.files import Files
from api.console.posting.forms import Form
from api.console.visits import PersonVisit
from api.deps import Bearer
from api.middleware.limits import JSON_BODY
from ntf.approvals.commands import Source
from ntf.approvals.writing.actions import Actions
from ntf.directory import names
from ntf.errors import Conflict, Invalid

_FIELDS = TypeAdapter(dict[str, str])


class ElementVisit(PersonVisit):
    def cookie(self, name: str) -> str:
        return ""

    @property
    def actions(self) -> Actions:
        return replace(super().actions, source=Source.API)

    @property
    def viewer(self) -> str:
        """Tells one person's views from another's, in text that fits a header."""
        return hashlib.sha256(f"{self.caller.tenant}/{self.me.id}".encode()).hexdigest()[:32]

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        # A browser refuses icons from another origin, so each element holds its own: `#check`.
        response = super().page(template, status, static=lambda name: "", **values)
        response.headers["Cache-Control"] = "no-store"
        return response


async def _visit(
    request: Request, bearer: Bearer, ntf_viewer: Annotated[str, Header()] = ""
) -> ElementVisit:
    async with bearer.session() as (tx, caller):
        profile = await names.profile_of(tx, caller.require_person())
        visit = request.state.visit = ElementVisit(request, tx, caller, profile)
    # A host may renew with another person's token. What one began must not be sent as the other.
    if ntf_viewer not in ("", visit.viewer):
        raise Conflict("Someone else has signed in.", code="viewer_changed")
    try:
        posted = _FIELDS.validate_python(request.scope.get(JSON_BODY, {}))
    except ValidationError:
        raise Invalid("This form is damaged. Reload its page and try again.") from None
    visit.form = Form(FormData(posted))
    # A link or an image cannot send the token, so files get signed addresses.
    visit.files = Files(bearer.runtime.secrets, signed_in=False)
    return visit


Visit = Annotated[ElementVisit, Depends(_visit)]
