"""Which events become which notices, for whom: NTF's own rules, and each tenant's."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import sqlalchemy as sa
from pydantic import BeforeValidator, Field, model_validator

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains import Arguments, Finder, Resolver
from ntf.conditions import Condition, check_condition
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import Conflict, Invalid, NotFound
from ntf.formats.yaml_files import read_yaml
from ntf.ids import new_id
from ntf.limits import budget
from ntf.notices.intake import loops
from ntf.notices.tables import subscriptions
from ntf.notices.types import catalog
from ntf.paging import Page, Paging
from ntf.phrases import Phrase
from ntf.values import Key, Model, Name, PersonId, RoleKey, suggest

MAX_PER_EVENT = 20
RECIPIENT_WORDS: dict[str, dict[str, Any]] = {
    "requester": {"field": "requester"},
    "initiator": {"field": "initiator"},
    "approvers": {"field": "approvers"},
    "admins": {"admins": True},
}
_OF_EVENTS = sa.text("""
    SELECT id, event_type, notice_type, recipients, condition FROM ntf.subscriptions
    WHERE event_type = ANY(:types) ORDER BY id
""")


class Recipient(Model):
    """One of: the people in a field of the event, a person, a role, the admins, or a resolver."""

    field: Name | None = None
    person: PersonId | None = None
    role: RoleKey | None = None
    admins: Literal[True] | None = None
    resolver: Resolver | None = None
    resolver_args: Arguments | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(map(bool, (self.field, self.person, self.role, self.admins, self.resolver))) != 1:
            english = "give exactly one of field, person, role, admins and resolver"
            raise ValueError(Phrase("say who is to get it").in_api(english))
        if self.resolver:
            arguments = self.resolver_args or Arguments()
            arguments.check_for(self.resolver, "resolver_args")
            if any(arguments.expressions()):
                raise ValueError(Phrase("only a chain's step finds people by an expression"))
        elif self.resolver_args:
            raise ValueError(
                Phrase(
                    "%(field)s needs %(own_field)s", field="resolver_args", own_field="resolver"
                ).in_api("resolver_args needs a resolver")
            )
        return self

    @property
    def finder(self) -> Finder | None:
        if self.resolver is None:
            return None
        return Finder(resolver=self.resolver, resolver_args=self.resolver_args or Arguments())


def _from_word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() not in RECIPIENT_WORDS:
        hint = suggest(value.lower(), RECIPIENT_WORDS) or "; a role is written {role: hr_manager}"
        raise ValueError(
            Phrase("must be %(words)s or an object%(hint)s", words=list(RECIPIENT_WORDS), hint=hint)
        )
    return RECIPIENT_WORDS[value.lower()]


class NewSubscription(Model):
    event_type: Key
    notice_type: Key
    recipients: list[Annotated[Recipient, BeforeValidator(_from_word)]] = Field(
        min_length=1, max_length=20
    )
    condition: Condition | None = None


class Subscription(NewSubscription):
    id: str
    shipped: bool = False


@cache
def shipped_subscriptions() -> Mapping[str, Sequence[Subscription]]:
    """By event type."""
    by_event: dict[str, list[Subscription]] = {}
    for document in read_yaml(catalog.SHIPPED / "subscriptions.yaml")[0]:
        rule = Subscription.parse(document | {"shipped": True})
        by_event.setdefault(rule.event_type, []).append(rule)
    return by_event


def from_row(row: Row) -> Subscription:
    fields = {name: getattr(row, name) for name in NewSubscription.model_fields}
    return Subscription.parse(fields | {"id": str(row.id)})


async def listening_to(tx: Tx, event_types: Collection[str]) -> list[Subscription]:
    """The shipped subscriptions to these events, then the tenant's own."""
    shipped = [rule for type in event_types for rule in shipped_subscriptions().get(type, ())]
    return [*shipped, *map(from_row, await tx.all(_OF_EVENTS, {"types": list(event_types)}))]


class SubscriptionFilter(Paging):
    shipped: bool = False


async def list_subscriptions(
    tx: Tx, caller: Caller, paging: SubscriptionFilter
) -> Page[Subscription]:
    caller.require(Permission.TENANT_MANAGE)
    if paging.shipped:
        found = sorted(_shipped_by_id().values(), key=lambda rule: rule.id)
        found = [rule for rule in found if rule.id > (paging.cursor or "")]
    else:
        query = sa.select(subscriptions).order_by(subscriptions.c.id).limit(paging.limit + 1)
        if after := paging.cursor_id():
            query = query.where(subscriptions.c.id > after)
        found = [from_row(row) for row in await tx.all(query)]
    return paging.page(found, lambda rule: rule.id)


async def get_subscription(tx: Tx, caller: Caller, id: str) -> Subscription:
    caller.require(Permission.TENANT_MANAGE)
    return _shipped_by_id().get(id) or from_row(await _own(tx, id))


async def create_subscription(tx: Tx, caller: Caller, new: NewSubscription) -> Subscription:
    caller.require(Permission.TENANT_MANAGE)
    id = new_id()
    row = await _checked(tx, new, id)
    await tx.execute(subscriptions.insert(), row | {"id": id, "created_at": tx.now})
    await audit.record(tx, caller, "subscription.created", str(id), **row)
    return Subscription(id=str(id), **dict(new))


async def update_subscription(
    tx: Tx, caller: Caller, id: str, new: NewSubscription
) -> Subscription:
    caller.require(Permission.TENANT_MANAGE)
    stored = await _own(tx, id)
    row = await _checked(tx, new, stored.id)
    await tx.execute(subscriptions.update().where(subscriptions.c.id == stored.id), row)
    details = row | difference(stored._asdict(), row)
    await audit.record(tx, caller, "subscription.changed", str(stored.id), **details)
    return Subscription(id=str(stored.id), **dict(new))


async def delete_subscription(tx: Tx, caller: Caller, id: str) -> None:
    caller.require(Permission.TENANT_MANAGE)
    stored = await _own(tx, id)
    await tx.execute(subscriptions.delete().where(subscriptions.c.id == stored.id))
    details = {name: getattr(stored, name) for name in NewSubscription.model_fields}
    await audit.record(tx, caller, "subscription.deleted", str(stored.id), **details)


def _shipped_by_id() -> dict[str, Subscription]:
    return {rule.id: rule for rules in shipped_subscriptions().values() for rule in rules}


async def _own(tx: Tx, id: str) -> Row:
    if rule := _shipped_by_id().get(id):
        message = Phrase(
            "This subscription ships with NTF. Disable the type %(notice_type)s instead.",
            notice_type=rule.notice_type,
        )
        raise Conflict(message, code="subscription_shipped")
    try:
        row = await tx.first(sa.select(subscriptions).where(subscriptions.c.id == UUID(id)))
    except ValueError:
        row = None
    if row is None:
        raise NotFound("There is no such subscription.")
    return row


async def _checked(tx: Tx, new: NewSubscription, id: UUID) -> dict[str, Any]:
    if new.condition:
        await budget.run(partial(check_condition, new.condition, "condition"))
    entry = await catalog.find(tx, new.notice_type, "notice_type")
    if entry.type.status == "RETIRED":
        raise Invalid.field("notice_type", "is retired", code="type_retired")
    for index, recipient in enumerate(new.recipients):
        kind = "ROLES" if recipient.role or recipient.admins else "PEOPLE"
        if kind not in entry.type.audience_kinds:
            english = f"{new.notice_type} does not allow an audience of {kind.lower()}"
            message = Phrase("this notice cannot be sent to them").in_api(english)
            raise Invalid.field(f"recipients.{index}", message, code="audience_kind_not_allowed")
    await tx.lock("subscriptions")
    others = (subscriptions.c.event_type == new.event_type) & (subscriptions.c.id != id)
    if await tx.scalar(sa.select(sa.func.count()).where(others)) >= MAX_PER_EVENT:
        raise Invalid.field(
            "event_type", Phrase("is at the limit of %(most)s subscriptions", most=MAX_PER_EVENT)
        )
    if new.event_type in loops.RAISED_BY_NOTICES:
        await _refuse_a_loop(tx, Subscription(id=str(id), **dict(new)))
    recipients = [one.model_dump(mode="json", exclude_defaults=True) for one in new.recipients]
    return dict(new) | {"recipients": recipients}


async def _refuse_a_loop(tx: Tx, new: Subscription) -> None:
    others = [rule for rule in await listening_to(tx, loops.RAISED_BY_NOTICES) if rule.id != new.id]
    rules = [new, *others]
    types = await catalog.load(tx, {rule.notice_type for rule in rules})
    if path := loops.paths_from(new, rules, types).get(new.id):
        steps = " → ".join(f"{rule.event_type} → {rule.notice_type}" for rule in path)
        message = Phrase(
            "would form a loop: %(steps)s → %(event_type)s. Choose a type that is in-app "
            "only, or add a condition that this type's own messages cannot meet",
            steps=steps,
            event_type=new.event_type,
        )
        raise Invalid.field("notice_type", message, code="subscription_loop")
