"""Saving a form only if what reads its fields can still do so."""

from typing import Any

from fastapi import Response

from api.console.admin.conditions import findings
from api.console.admin.types import lines
from api.console.visits import PersonVisit
from ntf.access.permissions import Permission
from ntf.approvals.cancel_windows import date_fields
from ntf.approvals.setup import fit, request_types, versions
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.approvals.setup.versions import Workflow
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.forms import read_form
from ntf.limits import budget
from ntf.schemas import check_schema


async def load(visit: PersonVisit, key: str) -> Workflow:
    """A type that this person may change."""
    visit.caller.require(Permission.REQUEST_TYPE_MANAGE)
    workflow = await visit.call(versions.get_workflow, key)
    request_types.check_owner(visit.caller, workflow)
    return workflow


async def save_schema(
    visit: PersonVisit, tx: Tx, type: RequestType, label: str, schema: Any
) -> str:
    """Gives a warning if a draft of the chain no longer fits."""
    given = RequestTypeInput.parse({"label": label, "context_schema": schema})
    if (checked := given.context_schema) is not None:
        await budget.run(lambda: check_schema(checked, "context_schema"))
    _check_cancel_window(visit, type, checked)
    lines.check_kept(visit, type, checked)
    broken = await fit.of_form(tx, type, checked)
    findings.refuse_form(visit, broken, type.context_schema)
    await put_request_type(tx, visit.caller, type.key, given)
    return " ".join(findings.in_words(visit, broken, type.context_schema))


def saved(visit: PersonVisit, to: str, warning: str = "") -> Response:
    if warning:
        note = visit.gettext("Saved, but a draft of the chain needs changing.")
        return visit.redirect(to, f"{note} {warning}", "warn")
    return visit.redirect(to, visit.gettext("Saved."))


def _check_cancel_window(visit: PersonVisit, type: RequestType, schema: Any) -> None:
    key = type.cancel_window and type.cancel_window.field
    if key and key not in [field.key for field in date_fields(schema)]:
        labels = {field.key: field.label for field in read_form(type.context_schema)}
        raise Invalid(
            visit.gettext(
                "The date “%(field)s” says until when a request can be cancelled. "
                "Keep it, or change that under Rules first.",
                field=labels.get(key, key),
            )
        )
