"""A tenant's own wording for a type, in one locale."""

import asyncio
from datetime import datetime
from functools import partial

import sqlalchemy as sa
from pydantic import BaseModel, Field
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import Caller, Permission
from ntf.channels.provider import Channel
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import Invalid, NotFound
from ntf.limits import budget
from ntf.notices.rendering.wording import Named
from ntf.notices.tables import notice_overrides
from ntf.notices.types import catalog, validation
from ntf.notices.types.definitions import Locale, NoticeType, Wording, normal_locale
from ntf.paging import Page, Paging
from ntf.phrases import Phrased
from ntf.schemas import check_data
from ntf.values import Data, Key, Text

_o = notice_overrides.c


class Override(Wording):
    type: Key
    locale: Locale = "en"

    def wording(self) -> Wording:
        return Wording(**{name: getattr(self, name) for name in Wording.model_fields})


class SavedOverride(Override):
    updated_at: datetime


class OverrideFilter(Paging):
    type: Text | None = None


class PreviewRequest(Override):
    data: Data | None = Field(default=None, description="In place of the type's examples.")


class PreviewText(BaseModel):
    title: str
    body: str
    shortened: bool


class Preview(BaseModel):
    """`examples` has one entry for each example. `problem` is why saving would be refused."""

    examples: list[dict[Channel, PreviewText]]
    problem: Phrased | None
    failures: list[Phrased | None] = Field(description="For each example, why its entry is empty")


async def list_overrides(tx: Tx, caller: Caller, filter: OverrideFilter) -> Page[SavedOverride]:
    caller.require(Permission.TEMPLATE_MANAGE)
    type, _, locale = (filter.cursor or "").partition("/")
    query = sa.select(notice_overrides).where(sa.tuple_(_o.type, _o.locale) > (type, locale))
    if filter.type:
        query = query.where(_o.type == filter.type)
    rows = await tx.all(query.order_by(_o.type, _o.locale).limit(filter.limit + 1))
    found = [_saved(row) for row in rows]
    return filter.page(found, lambda item: f"{item.type}/{item.locale}")


async def get_override(tx: Tx, caller: Caller, type: str, locale: str) -> SavedOverride:
    caller.require(Permission.TEMPLATE_MANAGE)
    wanted = (_o.type == type) & (_o.locale == normal_locale(locale))
    if row := await tx.first(sa.select(notice_overrides).where(wanted)):
        return _saved(row)
    raise NotFound("This type has no override in that locale.")


def _saved(row: Row) -> SavedOverride:
    return SavedOverride(type=row.type, locale=row.locale, updated_at=row.updated_at, **row.wording)


async def put_override(tx: Tx, caller: Caller, override: Override) -> SavedOverride:
    caller.require(Permission.TEMPLATE_MANAGE)
    entry = await catalog.find(tx, override.type, "type")
    if len({override.locale, *entry.overrides}) > 50:
        raise Invalid.field("locale", "a type is at the limit of 50 overridden locales")
    wording = override.wording()
    # A template near its limits takes a while, and other requests share this event loop.
    await asyncio.to_thread(validation.check_wording, entry.type, wording, override.locale)
    await tx.lock("wording")
    stored = wording.model_dump(mode="json", exclude_none=True)
    row = {"wording": stored, "updated_at": tx.now}
    was = await tx.scalar(
        sa.select(_o.wording).filter_by(type=override.type, locale=override.locale)
    )
    upsert = insert(notice_overrides).values(type=override.type, locale=override.locale, **row)
    await tx.execute(
        upsert.on_conflict_do_update(constraint=notice_overrides.primary_key, set_=row)
    )
    values = difference(was, dict.fromkeys(was or ()) | stored)
    await audit.record(
        tx, caller, "template.changed", f"{override.type}/{override.locale}", **values
    )
    return SavedOverride(**dict(override), updated_at=tx.now)


async def delete_override(tx: Tx, caller: Caller, type: str, locale: str) -> None:
    caller.require(Permission.TEMPLATE_MANAGE)
    locale = normal_locale(locale)
    gone = notice_overrides.delete().where(_o.type == type, _o.locale == locale)
    was = await tx.scalar(gone.returning(_o.wording))
    if was is None:
        raise NotFound("This type has no override in that locale.")
    await audit.record(tx, caller, "template.deleted", f"{type}/{locale}", **was)


async def preview(tx: Tx, caller: Caller, draft: PreviewRequest, base_url: str) -> Preview:
    """Saves nothing. Wording that renders no example is refused, naming its field."""
    caller.require(Permission.TEMPLATE_MANAGE)
    type = (await catalog.find(tx, draft.type, "type")).type
    if draft.data is not None:
        await budget.run(lambda: check_data(type.data_schema, draft.data, "data"))
    tenant = Named(id=tx.tenant, name=tx.tenant_name)
    return await asyncio.to_thread(_preview, type, draft, tenant, base_url, tx.settings.currency)


def _preview(
    type: NoticeType, draft: PreviewRequest, tenant: Named, base_url: str, currency: str | None
) -> Preview:
    wording = draft.wording()
    sample = partial(validation.sample, tenant=tenant, base_url=base_url, currency=currency)
    examples: list[dict[Channel, PreviewText]] = []
    failures: list[str | None] = []
    given = type.examples if draft.data is None else [draft.data]
    for number, data in enumerate(given, start=1):
        try:
            texts = sample(type, wording, draft.locale, data, number)
            failures.append(None)
        except Invalid as error:
            if number == len(given) and not any(examples):
                raise
            texts = {}
            failures.append(error.details["errors"][0]["message"])
        examples.append(
            {
                channel: PreviewText(title=t.title, body=t.body, shortened=bool(t.shortened))
                for channel, t in texts.items()
            }
        )
    try:
        validation.check_wording(type, wording, draft.locale)
    except Invalid as error:
        return Preview(examples=examples, failures=failures, problem=error.message)
    return Preview(examples=examples, failures=failures, problem=None)
