"""A tenant's configuration as documents. They hold no id, version number or time of saving."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Chain
from ntf.approvals.setup import versions
from ntf.approvals.setup.request_types import RequestTypeInput, TypeStatus
from ntf.approvals.setup.versions import Workflow
from ntf.as_code import documents
from ntf.as_code.documents import Documents
from ntf.chat import setup as chat
from ntf.db import Tx
from ntf.db.settings import stored_settings
from ntf.directory import queries
from ntf.directory.hours import calendars
from ntf.notices.intake import subscriptions
from ntf.notices.intake.subscriptions import RECIPIENT_WORDS, NewSubscription, SubscriptionFilter
from ntf.notices.types import catalog
from ntf.notices.types.definitions import Wording
from ntf.paging import Page, Paging

T = TypeVar("T")


async def export(tx: Tx, caller: Caller) -> Documents:
    caller.require(Permission.TENANT_MANAGE)
    fields = await queries.declared_fields(tx)
    places = await _every(partial(calendars.list_calendars, tx, caller))
    rules = map(of_subscription, await own_subscriptions(tx, caller))
    found: Documents = {
        documents.SETTINGS: (await stored_settings(tx)).model_dump(mode="json"),
        documents.PERSON_FIELDS: {k: fields[k].model_dump(exclude={"key"}) for k in sorted(fields)},
        documents.CALENDARS: {
            one.location: one.model_dump(mode="json", exclude={"location"}) for one in places
        },
        documents.SUBSCRIPTIONS: sorted(rules, key=json.dumps),
    }
    hidden = (await chat.get_fields(tx, caller)).hidden
    for workflow in await _every(partial(versions.list_workflows, tx, caller)):
        document = await _of_type(tx, workflow, show_in_chat=workflow.key not in hidden)
        found[f"{documents.REQUEST_TYPES}/{workflow.key}"] = document
    for key, entry in (await catalog.load(tx, await catalog.all_keys(tx))).items():
        if entry.overrides or not entry.enabled:
            wording = {locale: of_wording(one) for locale, one in sorted(entry.overrides.items())}
            found[f"{documents.NOTICES}/{key}"] = {"enabled": entry.enabled, "wording": wording}
    return found


async def own_subscriptions(tx: Tx, caller: Caller) -> list[subscriptions.Subscription]:
    return await _every(partial(subscriptions.list_subscriptions, tx, caller), SubscriptionFilter)


def of_subscription(rule: NewSubscription) -> dict[str, Any]:
    fields = set(NewSubscription.model_fields)
    written = rule.model_dump(mode="json", include=fields, exclude_defaults=True)
    written["recipients"] = [
        next((word for word, meant in RECIPIENT_WORDS.items() if meant == recipient), recipient)
        for recipient in written["recipients"]
    ]
    return written


def of_wording(wording: Wording) -> dict[str, Any]:
    return wording.model_dump(mode="json", exclude_defaults=True)


def of_chain(chain: Chain) -> dict[str, Any]:
    """Without its defaults, or ids that follow from the names."""
    written = chain.model_dump(mode="json", exclude_defaults=True, exclude={"request_type"})
    for at, stored in enumerate(chain.stored()["steps"]):
        step = written["steps"][at]
        if "id" not in stored:
            step.pop("id", None)
        _names_first(step)
    return written


def _names_first(step: dict[str, Any]) -> None:
    for branch in step.get("parallel", ()):
        for inner in branch["steps"]:
            _names_first(inner)
    for key in [key for key in step if key not in ("id", "name", "condition")]:
        step[key] = step.pop(key)


async def _of_type(tx: Tx, workflow: Workflow, *, show_in_chat: bool) -> dict[str, Any]:
    async def version(number: int) -> Chain:
        return (await versions.chain_of(tx, workflow.key, number))[1]

    # A live type with no version routes by the built-in chain, which elsewhere must be published.
    has_chain = workflow.version or workflow.status is TypeStatus.LIVE
    in_force = workflow.chain.model_copy(update={"effective_from": None})
    document = {
        "key": workflow.key,
        "status": workflow.status.value,
        "owner": workflow.owner,
        "show_in_chat": show_in_chat,
        # With its nulls, or another tenant would keep what it was shipped with.
        "type": workflow.model_dump(mode="json", include=set(RequestTypeInput.model_fields)),
        "chain": of_chain(in_force) if has_chain else None,
        "scheduled": [of_chain(await version(one.version)) for one in workflow.scheduled],
        "drafts": [of_chain(await version(number)) for number in workflow.drafts],
    }
    return {key: value for key, value in document.items() if value not in (None, [])}


async def _every(
    page_of: Callable[[Any], Awaitable[Page[T]]], paging: type[Paging] = Paging
) -> list[T]:
    items: list[T] = []
    cursor = None
    while True:
        page = await page_of(paging(limit=200, cursor=cursor))
        items += page.items
        if not (cursor := page.next_cursor):
            return items
