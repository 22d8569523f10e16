"""The locations, departments and roles that a tenant already uses."""

import sqlalchemy as sa

from ntf.access.permissions import ADMIN_ROLES
from ntf.db import Tx
from ntf.directory.spellings import KnownNames, Spellings
from ntf.directory.tables import calendars, departments, grants, people

_SHIPPED_ROLES = (*ADMIN_ROLES, "hr_manager", "finance_admin")
_ROLES = sa.text("""
    SELECT role FROM ntf.grants
    UNION
    SELECT jsonb_path_query(chain, 'strict $.**.role ? (@ != null)', silent => true) #>> '{}'
    FROM ntf.chains
""")


async def known_names(tx: Tx) -> KnownNames:
    return KnownNames(
        await _spellings(tx, "location", calendars.c.location),
        await _spellings(tx, "department", departments.c.key),
        frozenset([*_SHIPPED_ROLES, tx.settings.fallback_approver_role, *await tx.scalars(_ROLES)]),
    )


async def _spellings(tx: Tx, field: str, set_up: sa.Column[str]) -> Spellings:
    async def commonest_first(column: sa.Column[str]) -> list[str]:
        used = sa.select(column).where(column != "").group_by(column)
        return list(await tx.scalars(used.order_by(sa.func.count().desc(), column)))

    others = await commonest_first(set_up) + await commonest_first(grants.c[field])
    return Spellings(await commonest_first(people.c[field]), others)
