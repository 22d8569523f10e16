"""Whom `ntf dev` offers to sign in as, with no proof asked."""

from pydantic import BaseModel
from sqlalchemy import exists, func, select

from ntf.db import Tx
from ntf.directory.tables import grants, people


class Persona(BaseModel):
    id: str
    name: str
    roles: list[str]
    reports: int


async def list_personas(tx: Tx) -> list[Persona]:
    """One person for each mix of roles and depth of team, so that the list stays short."""
    below, further = people.alias(), people.alias()
    reports = select(func.count()).where(below.c.manager_id == people.c.id).scalar_subquery()
    senior = exists().where(below.c.manager_id == people.c.id, further.c.manager_id == below.c.id)
    held = select(grants.c.role).where(grants.c.person_id == people.c.id).order_by(grants.c.role)
    query = select(
        people.c.id,
        people.c.name,
        func.array(held.scalar_subquery()).label("roles"),
        reports.label("reports"),
        senior.label("senior"),
    )
    rows = await tx.all(query.where(people.c.status == "ACTIVE").order_by(people.c.id).limit(200))
    kinds = {(bool(r.roles), tuple(r.roles), r.senior, bool(r.reports)): r for r in reversed(rows)}
    return [Persona.model_validate(kinds[kind], from_attributes=True) for kind in sorted(kinds)]
