"""Services' keys."""

from uuid import UUID

from fastapi import APIRouter, Response

from api.console.visits import PersonVisit, Visit
from ntf.access import issuing

router = APIRouter(prefix="/admin/settings/keys")


async def _page(visit: PersonVisit, secret: str | None = None) -> Response:
    keys = [token for token in await visit.call(issuing.list_tokens) if token.service]
    return await visit.render("admin/settings/keys.html", keys=keys, secret=secret)


@router.get("")
async def index(visit: Visit) -> Response:
    return await _page(visit)


@router.post("")
async def issue(visit: Visit) -> Response:
    with visit.form.catching():
        wanted = visit.form.parse(issuing.KeyRequest, service=visit.form.as_key("service"))
        issued = await visit.call(issuing.issue_key, wanted)
        return await _page(visit, issued.token)
    return await _page(visit)


@router.post("/{id}/revoke")
async def revoke(visit: Visit, id: UUID) -> Response:
    await visit.call(issuing.revoke_token, id)
    return visit.redirect("/console/admin/settings/keys", visit.gettext("The key is revoked."))
