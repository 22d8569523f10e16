"""Which events become which notices, and for whom."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from api.console.admin.approvals import resolvers
from api.console.admin.conditions import events
from api.console.admin.conditions.editor import ConditionEditor, require_finished
from api.console.admin.nesting import flat, listed, part, rows
from api.console.language import N_
from api.console.posting.editing import editing
from api.console.visits import PersonVisit, Visit
from ntf import editables
from ntf.approvals.setup.request_types import RequestType, all_types
from ntf.directory.spelling.known import list_names, unheld_roles
from ntf.notices.intake import subscriptions
from ntf.notices.intake.subscriptions import (
    NewSubscription,
    Recipient,
    Subscription,
    SubscriptionFilter,
)
from ntf.notices.types import catalog
from ntf.outbox.event_types import EVENT_TYPES, unknown_events
from ntf.paging import Paging

router = APIRouter(prefix="/admin/notices/subscriptions")

PAGE = "/console/admin/notices/subscriptions"

_KINDS = {
    "field": N_("People that the event names"),
    "person": N_("One person"),
    "role": N_("Holders of a role"),
    "admins": N_("The admins"),
    "resolver": N_("Someone found from the requester"),
}


async def _labels(visit: PersonVisit) -> dict[str, str]:
    types = (await visit.call(catalog.list_types, Paging(limit=200))).items
    return {view.key: visit.translate(view.definition.label or view.key) for view in types}


async def _request_types(visit: PersonVisit) -> list[RequestType]:
    async with visit.tx() as tx:
        return sorted(await all_types(tx), key=lambda type: type.label)


def _in_words(visit: PersonVisit, recipient: Recipient) -> str:
    if recipient.finder:
        arguments = recipient.finder.resolver_args.model_dump()
        return resolvers.in_words(visit, recipient.resolver, arguments)
    if recipient.admins:
        return visit.translate(_KINDS["admins"])
    if recipient.role:
        return visit.words.code("role", recipient.role)
    return recipient.field or visit.name(recipient.person)


def _rows_of(subscription: Subscription) -> list[dict[str, Any]]:
    given = [one.model_dump(mode="json", exclude_none=True) for one in subscription.recipients]
    return [row | {"kind": next(kind for kind in _KINDS if kind in row)} for row in given]


def _fields(subscription: Subscription) -> dict[str, Any]:
    return subscription.model_dump(mode="json") | {"recipients": _rows_of(subscription)}


def _recipient(row: Mapping[str, Any]) -> dict[str, Any]:
    kind = str(row["kind"])
    if kind == "resolver":
        return resolvers.finder_of(row)
    return {kind: True if kind == "admins" else row.get(kind, "")}


@router.get("")
async def index(visit: Visit) -> Response:
    page = await visit.call(subscriptions.list_subscriptions, visit.query(SubscriptionFilter))
    ours = SubscriptionFilter(shipped=True, limit=200)
    shipped = (await visit.call(subscriptions.list_subscriptions, ours)).items
    recipients = [row for rule in page.items for row in _rows_of(rule)]
    async with visit.tx() as tx:
        unknown = await unheld_roles(tx, dict.fromkeys(row.get("role") for row in recipients))
    types = await _request_types(visit)
    conditional = {rule.event_type for rule in [*page.items, *shipped] if rule.condition}
    words = {event: events.words_for(visit, event, types) for event in conditional}
    named = [row.get("person") for row in recipients]
    named += resolvers.people_in(flat({"recipients": recipients}))
    for rule in page.items:
        named += words[rule.event_type].people([rule.condition]) if rule.condition else []
    return await visit.render(
        "admin/notices/subscriptions.html",
        unknown=unknown,
        events=EVENT_TYPES,
        warnings=unknown_events(rule.event_type for rule in page.items),
        people=named,
        page=page,
        shipped=shipped,
        conditions=words,
        labels=await _labels(visit),
        in_words=partial(_in_words, visit),
    )


@router.api_route("/{id}", methods=["GET", "POST"])
async def edit(visit: Visit, id: str) -> Response:
    """The id `new` makes one."""
    labels, form = await _labels(visit), visit.form
    initial: dict[str, Any] = {"recipients": [{"kind": "field", "field": "requester"}]}
    if id != "new":
        initial = _fields(await visit.call(subscriptions.get_subscription, id))
    recipients = initial["recipients"]
    types = await _request_types(visit)

    def editor_of(fields: Mapping[str, Any]) -> ConditionEditor:
        words = events.words_for(visit, str(fields.get("event_type")), types)
        source = str(fields.get("condition") or "")
        return ConditionEditor.posted(words, source, part(fields, "when"))

    editor = editor_of(initial)
    if visit.request.method == "POST":
        with form.catching():
            recipients = rows(listed(form.data()), "recipients")
            editor = editor_of(listed(form.data()))
            form.replace({"condition": editor.written or ""})
            saving = editing(visit, editables.subscription(id), lambda rule: flat(_fields(rule)))
            if "_delete" in form:
                async with saving as tx:
                    await subscriptions.delete_subscription(tx, visit.caller, id)
                return visit.redirect(PAGE, visit.gettext("The subscription is deleted."))
            if "_more" not in form:
                await require_finished(visit, {"": editor})
            if "_more" not in form and not editor.pressed:
                chosen = [_recipient(row) for row in recipients if "kind" in row]
                given = {name: value for name, value in form.data().items() if name != "when"}
                new = NewSubscription.parse(given | {"recipients": chosen})
                if id == "new":
                    await visit.call(subscriptions.create_subscription, new)
                else:
                    async with saving as tx:
                        await subscriptions.update_subscription(tx, visit.caller, id, new)
                return visit.redirect(PAGE, visit.gettext("Saved."))
        if form.differences:
            recipients = rows(listed(form.data()), "recipients")
            editor = editor_of(form.data() | {"when": {}})
    return await visit.render(
        "admin/notices/subscription.html",
        known=await visit.call(list_names),
        editor=editor,
        is_new=id == "new",
        initial=flat(initial),
        recipients=recipients + [{}] * ("_more" in form),
        labels=labels,
        events=EVENT_TYPES,
        warnings=unknown_events([initial.get("event_type", "")]),
        kinds=_KINDS,
        resolvers=resolvers.RESOLVERS,
    )
