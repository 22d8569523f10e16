"""Provisioning: connecting an identity provider, and what NTF makes of what it sends."""

from typing import Any

from fastapi import APIRouter, Response

from api.console.admin.directory.fields import declared
from api.console.admin.nesting import flat, listed, rows
from api.console.language import N_
from api.console.posting.editing import editing
from api.console.visits import Visit
from api.scim.answers import PREFIX
from ntf import editables
from ntf.access.permissions import OWNER
from ntf.directory.scim import groups, pending, settings
from ntf.directory.scim.mapping import EXTENSION, ScimSettings
from ntf.directory.spelling import known
from ntf.paging import Paging

router = APIRouter(prefix="/admin/people/provisioning")

ID_SOURCES = {
    "employeeNumber": N_("Employee number"),
    "externalId": N_("The provider's own id"),
    "userName": N_("User name"),
}
SOURCES = {
    "title": N_("Job title"),
    "userType": N_("Type of employee"),
    "employeeNumber": N_("Employee number"),
    "costCenter": N_("Cost centre"),
    "organization": N_("Company"),
    "division": N_("Division"),
    "department": N_("Department"),
    "addresses.formatted": N_("Office"),
    "addresses.locality": N_("City"),
    "addresses.region": N_("State or region"),
    "addresses.country": N_("Country"),
}


def _initial(stored: ScimSettings | groups.ScimGroup) -> dict[str, Any]:
    return flat(stored.model_dump(mode="json", exclude={"id", "name", "members"}))


@router.get("")
async def index(visit: Visit) -> Response:
    chosen = await visit.call(settings.get_settings)
    return await visit.render(
        "admin/provisioning/setup.html",
        address=visit.runtime.config.url + PREFIX,
        is_owner=visit.caller.holds(OWNER),
        progress=await visit.call(settings.progress),
        initial=_initial(chosen),
        fields=await declared(visit),
        id_sources=[(key, visit.translate(label)) for key, label in ID_SOURCES.items()],
        sources=[(key, visit.translate(label)) for key, label in SOURCES.items()],
        extension=EXTENSION,
    )


@router.post("")
async def save(visit: Visit) -> Response:
    with visit.form.catching():
        wanted = visit.form.parse(ScimSettings)
        async with editing(visit, editables.scim_settings(), _initial) as tx:
            await settings.put_settings(tx, visit.caller, wanted)
        return visit.redirect(visit.here(), visit.gettext("Saved."))
    return await index(visit)


@router.get("/pending")
async def waiting(visit: Visit) -> Response:
    page = await visit.call(pending.list_pending, visit.query(Paging))
    return await visit.render(
        "admin/provisioning/pending.html",
        people=[value.person_id for value in page.items],
        page=page,
        labels={f"attributes.{field.key}": field.label for field in await declared(visit)},
    )


@router.get("/groups")
async def list_groups(visit: Visit) -> Response:
    page = await visit.call(groups.list_groups, visit.query(Paging))
    return await visit.render("admin/provisioning/groups.html", page=page)


@router.get("/groups/{id}")
async def show_group(visit: Visit, id: str) -> Response:
    group = await visit.call(groups.get_group, id)
    typed = [row + 1 for row in range(groups.MAX_ROLES) if visit.form.get(f"roles.{row}.role")]
    members = await visit.call(groups.first_members, id)
    return await visit.render(
        "admin/provisioning/group.html",
        people=members,
        group=group,
        members=members,
        is_owner=visit.caller.holds(OWNER),
        initial=_initial(group),
        role_rows=max([len(group.roles), *typed]) + 1,
        known=await visit.call(known.list_names),
        unknown=await visit.call(groups.unknown_names, id),
    )


@router.post("/groups/{id}")
async def save_group(visit: Visit, id: str) -> Response:
    with visit.form.catching():
        roles = [row for row in rows(listed(visit.form.data()), "roles") if "role" in row]
        wanted = groups.GroupRoles.parse({"roles": roles})
        async with editing(visit, editables.scim_group(id), _initial) as tx:
            await groups.put_roles(tx, visit.caller, id, wanted)
        return visit.redirect(visit.here(), visit.gettext("Saved."))
    return await show_group(visit, id)
