"""Which table of a form is its type's lines, and which column their amount."""

import json

from api.console.admin.conditions import findings
from api.console.visits import PersonVisit
from ntf.approvals.chains import Lines
from ntf.approvals.setup import fit
from ntf.approvals.setup.misfits import Schema
from ntf.approvals.setup.request_types import RequestType
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.forms import read_form


def as_option(lines: Lines | None) -> str:
    return json.dumps([lines.field, lines.amount]) if lines else ""


def options(type: RequestType) -> dict[str, str]:
    """Lines that were declared through the API are offered even if the form lacks them."""
    own = type.lines
    declared = {as_option(own): f"{own.field}: {own.amount}"} if own else {}
    return declared | _in_form(type.context_schema)


def _in_form(schema: Schema) -> dict[str, str]:
    """Every request needs its lines, and every line its amount."""
    return {
        json.dumps([table.key, column.key]): f"{table.label}: {column.label}"
        for table in read_form(schema)
        for column in table.columns
        if table.kind == "table" and column.kind in ("money", "number")
        if table.required and column.required
    }


async def chosen(
    visit: PersonVisit, tx: Tx, type: RequestType, option: str | None, adjustable: bool
) -> Lines | None:
    """Refuses what a published chain could not work with."""
    lines = None
    if option and option not in options(type):
        raise Invalid.field("lines", visit.gettext("Choose from the list."))
    if option:
        field, amount = json.loads(option)
        id = type.lines.id if type.lines and type.lines.field == field else None
        lines = Lines(field=field, id=id, amount=amount, adjustable=adjustable)
    broken = await fit.of_change(tx, type, type.model_copy(update={"lines": lines}))
    findings.refuse_form(visit, broken, type.context_schema)
    return lines


def check_kept(visit: PersonVisit, type: RequestType, schema: Schema) -> None:
    option, before = as_option(type.lines), _in_form(type.context_schema)
    if option in before and option not in _in_form(schema):
        raise Invalid(
            visit.gettext(
                "“%(field)s” is the amount of this type's lines. "
                "Keep it and its table required, or change that under Rules first.",
                field=before[option],
            )
        )
