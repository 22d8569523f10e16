"""Importing a file of people or departments, after a preview. The file is never stored."""

import re

from fastapi import APIRouter, Response

from api.console.visits import Visit
from ntf.access.permissions import Permission
from ntf.directory.imports.departments import import_departments
from ntf.directory.imports.models import ImportOptions
from ntf.directory.imports.people import import_people
from ntf.errors import Invalid, TooLarge

router = APIRouter(prefix="/admin/people/import")

# Refusals suggest the command line's flags. Here those are fields of the form.
_FLAGS = re.compile(r", as in --.*(?=\.$)|Name it with --map \S+ |--map: ")


@router.api_route("", methods=["GET", "POST"])
async def run(visit: Visit) -> Response:
    visit.caller.require(Permission.DIRECTORY_WRITE)
    form, report, faults = visit.form, None, None
    of_people = form.get("kind") != "departments"
    if visit.request.method == "POST":
        with form.catching():
            data = await form.file("file").read()
            options = {name: value for name, value in form.data().items() if name != "kind"}
            if not of_people:  # Their fields are hidden, but still posted.
                options |= {"columns": {}, "deactivate_missing": False}
            asked = ImportOptions.parse(options | {"dry_run": "_import" not in form})
            try:
                importer = import_people if of_people else import_departments
                report = await visit.call(importer, data, asked)
            except (Invalid, TooLarge) as error:
                faults = _FLAGS.sub("", error.message)
    if report and not report.dry_run:
        done = visit.gettext(
            "Imported: %(created)s new, %(updated)s updated, %(deactivated)s deactivated.",
            **report.model_dump(include={"created", "updated", "deactivated"}),
        )
        listing = "people" if of_people else "people/units/departments"
        return visit.redirect(f"/console/admin/{listing}", done)
    return await visit.render("admin/people/import.html", report=report, faults=faults)
