"""The tenant's settings."""

from typing import Any

from fastapi import APIRouter, Response

from api.console.admin.approvals import proposals
from api.console.admin.directory.people import ZONES
from api.console.admin.nesting import flat, part
from api.console.posting.editing import editing
from api.console.visits import Visit
from ntf import editables
from ntf.approvals.proposals import gate
from ntf.directory.settings import get_settings
from ntf.directory.spelling import known
from ntf.tenant_settings import QuietHours, TenantSettings

router = APIRouter(prefix="/admin")

_RETRIES = "webhooks.retry_seconds"
_ORIGINS = "embed.origins"


def _initial(settings: TenantSettings) -> dict[str, Any]:
    quiet = settings.quiet_hours or QuietHours()
    return flat(settings.model_dump(mode="json")) | {
        "_quiet": settings.quiet_hours is not None,
        "quiet_hours.start": f"{quiet.start:%H:%M}",
        "quiet_hours.end": f"{quiet.end:%H:%M}",
        _RETRIES: ", ".join(f"{seconds:g}" for seconds in settings.webhooks_retry_seconds),
        _ORIGINS: "\n".join(settings.embed_origins),
    }


@router.get("/settings")
async def show(visit: Visit) -> Response:
    initial = _initial(await visit.call(get_settings))
    async with visit.tx() as tx:
        offered = await known.list_names(tx, visit.caller)
        unknown = await known.unknown_role(tx, tx.settings.fallback_approver_role)
        too_few = await gate.too_few_admins(tx, tx.settings)
    return await visit.render(
        "admin/settings/general.html",
        too_few=too_few,
        proposals=await proposals.waiting(visit, None),
        initial=initial,
        zones=ZONES,
        known=offered,
        unknown=unknown,
    )


@router.post("/settings")
async def save(visit: Visit) -> Response:
    form = visit.form
    with form.catching():
        patch = form.data()
        if "currency" in form:
            patch.setdefault("currency", None)
        if form.get("_quiet") == "false":
            patch["quiet_hours"] = None
        if part(patch, "webhooks").pop("retry_seconds", None):
            patch[_RETRIES] = form.get(_RETRIES).replace(",", " ").split()
        if _ORIGINS in form:
            part(patch, "embed").pop("origins", None)
            patch[_ORIGINS] = form.get(_ORIGINS).replace(",", " ").split()
        async with editing(visit, editables.settings(), _initial) as tx:
            _, proposal = await gate.save_settings(tx, visit.caller, patch)
        if proposal:
            return proposals.sent(visit, proposal)
        return visit.redirect("/console/admin/settings", visit.gettext("Saved."))
    return await show(visit)
