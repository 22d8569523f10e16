"""Who may raise a type, where its lines are, and until when a request can be cancelled."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from api.console.admin.approvals import proposals
from api.console.admin.approvals.chains import PAGE
from api.console.admin.types import lines
from api.console.admin.types.saving import load, saved
from api.console.posting.editing import editing
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.approvals.cancel_windows import MAX_DAYS, CancelWindow, date_fields
from ntf.approvals.proposals.gate import propose_type_if_needed
from ntf.approvals.setup import raising
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.errors import Invalid
from ntf.values import Key, Model, Name

router = APIRouter(prefix="/admin/chains/{key}/rules")

Days = Annotated[int, Field(ge=0, le=MAX_DAYS)]


class Rules(Model):
    scope: Literal["anyone", "some", "nobody"]
    roles: tuple[Key, ...] = ()
    cancel: Literal["never", "approval", "date"]
    after_approval: Days | None = None
    date: Name | None = None
    side: Literal["on", "before", "after"] = "on"
    days: Days | None = None
    lines: str | None = None
    adjustable: bool = False


def _initial(type: RequestType) -> dict[str, Any]:
    window = type.cancel_window
    shown: dict[str, Any] = {
        "scope": "anyone" if type.raised_by is None else "some" if type.raised_by else "nobody",
        "roles": type.raised_by,
        "lines": lines.as_option(type.lines),
        "adjustable": bool(type.lines and type.lines.adjustable),
        "cancel": "never" if window is None else "date" if window.field else "approval",
    }
    if window and window.field:
        side = "before" if window.days < 0 else "after" if window.days else "on"
        return shown | {"date": window.field, "side": side, "days": abs(window.days) or None}
    return shown | {"after_approval": window and window.days}


@router.get("")
async def show(visit: Visit, key: str) -> Response:
    type = await load(visit, key)
    async with visit.tx() as tx:
        roles = await raising.known_roles(tx, type)
    return await visit.render(
        "admin/types/rules.html",
        workflow=type,
        initial=_initial(type),
        roles=[(role, visit.words.code("role", role)) for role in roles],
        dates=[(field.key, field.label) for field in date_fields(type.context_schema)],
        tables=lines.options(type),
        max_days=MAX_DAYS,
    )


@router.post("")
async def save(visit: Visit, key: str) -> Response:
    type = await load(visit, key)
    with visit.form.catching():
        rules = visit.form.parse(Rules)
        raised_by, window = _raised_by(visit, rules), _window(visit, rules)
        async with editing(visit, editables.request_type(key), _initial) as tx:
            declared = await lines.chosen(visit, tx, type, rules.lines, rules.adjustable)
            given = RequestTypeInput(raised_by=raised_by, cancel_window=window, lines=declared)
            if proposal := await propose_type_if_needed(tx, visit.caller, key, given):
                return proposals.sent(visit, proposal)
            await put_request_type(tx, visit.caller, key, given)
        draft = f"?version={max(type.drafts)}" if type.drafts else ""
        return saved(visit, f"{PAGE}/{key}" + (f"/design{draft}" if type.status == "DRAFT" else ""))
    return await show(visit, key)


def _raised_by(visit: PersonVisit, rules: Rules) -> tuple[str, ...] | None:
    if rules.scope == "some" and not rules.roles:
        raise Invalid.field("roles", visit.gettext("Choose at least one role."))
    return {"anyone": None, "some": rules.roles, "nobody": ()}[rules.scope]


def _window(visit: PersonVisit, rules: Rules) -> CancelWindow | None:
    def needed(name: str) -> Any:
        if (value := getattr(rules, name)) is None:
            raise Invalid.field(name, visit.gettext("Fill this in."))
        return value

    if rules.cancel == "never":
        return None
    if rules.cancel == "approval":
        return CancelWindow(days=needed("after_approval"))
    days = 0 if rules.side == "on" else needed("days")
    return CancelWindow(field=needed("date"), days=-days if rules.side == "before" else days)
