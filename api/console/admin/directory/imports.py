"""Importing a file of people or departments, after a preview. The file is never stored."""

from fastapi import APIRouter, Response

from api.console.admin.directory.fields import declared
from api.console.admin.nesting import flat, part
from api.console.visits import PersonVisit, Visit
from ntf.access.permissions import Permission
from ntf.directory.imports.departments import import_departments
from ntf.directory.imports.field_columns import column_name
from ntf.directory.imports.models import ImportOptions
from ntf.directory.imports.people import import_people
from ntf.errors import Invalid, TooLarge

router = APIRouter(prefix="/admin/people/import")

# Typed in place of a heading, since a field left empty means "find it yourself".
_LEAVE_OUT = "-"


@router.api_route("", methods=["GET", "POST"])
async def run(visit: Visit) -> Response:
    visit.caller.require(Permission.DIRECTORY_WRITE)
    form, report, faults = visit.form, None, None
    of_people = form.get("kind") != "departments"
    if visit.request.method == "POST":
        with form.catching():
            data = await form.file("file").read()
            try:
                importer = import_people if of_people else import_departments
                report = await visit.call(importer, data, _options(visit, of_people))
            except (Invalid, TooLarge) as error:
                faults = error.message
    if report and not report.dry_run:
        done = visit.gettext(
            "Imported: %(created)s new, %(updated)s updated, %(deactivated)s deactivated.",
            **report.model_dump(include={"created", "updated", "deactivated"}),
        )
        listing = "people" if of_people else "people/units/departments"
        return visit.redirect(f"/console/admin/{listing}", done)
    own = {column_name(field.key): field.label for field in await declared(visit)}
    return await visit.render("admin/people/import.html", report=report, faults=faults, own=own)


def _options(visit: PersonVisit, of_people: bool) -> ImportOptions:
    typed = visit.form.data()
    # The fields for the other kind of file are hidden, but still posted.
    options = ImportOptions.parse(
        {name: typed[name] for name in ("sheet", "encoding") if name in typed}
        | {
            "columns": flat(part(typed, "columns" if of_people else "department_columns")),
            "deactivate_missing": of_people and typed.get("deactivate_missing", False),
            "dry_run": "_import" not in visit.form,
        }
    )
    left_out = {field: "" for field, name in options.columns.items() if name == _LEAVE_OUT}
    return options.model_copy(update={"columns": options.columns | left_out})
