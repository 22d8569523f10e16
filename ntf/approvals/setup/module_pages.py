"""The pages at which modules show their own requests."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from ntf.approvals.tables import request_types
from ntf.db import Tx
from ntf.values import host_links

_t = request_types.c


class ModulePage(NamedTuple):
    module: str  # What readers know it by.
    template: str

    def of(self, subject: str | None) -> str | None:
        return host_links.fill(self.template, {"subject": subject})


async def module_pages(tx: Tx, keys: Collection[str]) -> dict[str, ModulePage]:
    """By request type, for those of `keys` that have a `url`."""
    query = sa.select(*_t["key", "owner", "label", "url"]).where(_t.url.is_not(None))
    rows = await tx.all(query.where(_t.key.in_(keys))) if keys else []
    return {row.key: ModulePage(row.owner or row.label, row.url) for row in rows}
