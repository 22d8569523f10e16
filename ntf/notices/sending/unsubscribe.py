"""Leaving optional e-mail with one click and no sign-in. The link's signature is the authority."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from ntf.brand.models import Brand
from ntf.channels.provider import Channel
from ntf.db.base import tenants
from ntf.directory.tables import people
from ntf.errors import NotFound
from ntf.notices.centre import preferences
from ntf.notices.sending.emails import templates
from ntf.notices.sending.phrases import language_of, phrases
from ntf.notices.types import catalog
from ntf.runtime import Runtime

_PURPOSE = "unsubscribe"


def link(runtime: Runtime, tenant: str, person: str, types: Collection[str], now: datetime) -> str:
    """It never expires: people unsubscribe from old mail, and it can do nothing else."""
    claims = {"tenant": tenant, "person": person, "types": sorted(types), "at": now.timestamp()}
    token = runtime.secrets.sign(_PURPOSE, claims, None)
    return f"{runtime.config.url}/unsubscribe/{token}"


async def visit(runtime: Runtime, token: str, *, confirmed: bool) -> str:
    """The page to show. Mail scanners fetch every link, so nothing changes until `confirmed`."""
    claims = runtime.secrets.verify(_PURPOSE, token)
    async with runtime.db.tenant(claims["tenant"]) as tx:
        person = await tx.first(sa.select(people).where(people.c.id == claims["person"]))
        # An older link is of a deleted tenant that had this key. Release 0.1.0 wrote no time.
        began = (await tx.scalar(sa.select(tenants.c.created_at))).timestamp()
        if person is None or claims.get("at", began) < began:
            raise NotFound("This link is no longer in use.")
        entries = await catalog.load(tx, claims["types"])
        brand = await Brand.load(tx)
        if confirmed:
            for key in entries:
                await preferences.opt_out(tx, person.id, key, Channel.EMAIL)
    say = phrases(person.locale)
    if confirmed:
        return page(runtime, say["done"], say["done_detail"], brand, person.locale)
    labels = sorted(entry.type.label or key for key, entry in entries.items())
    detail = say["confirm_detail"].format(sender=brand.name)
    return page(runtime, say["confirm"], detail, brand, person.locale, labels)


def page(
    runtime: Runtime,
    subject: str,
    detail: str,
    brand: Brand | None = None,
    locale: str | None = None,
    labels: Collection[str] = (),
) -> str:
    return templates.get_template("unsubscribe.html").render(
        language=language_of(locale),
        say=phrases(locale),
        subject=subject,
        detail=detail,
        brand=brand or Brand(),
        labels=labels,
        preferences=f"{runtime.config.url}/console/preferences",
    )
