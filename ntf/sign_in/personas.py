"""Whom `ntf dev` offers to sign in as, with no proof asked."""

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.db import Tx

# The busiest come first, since their screens have the most to show.
_PEOPLE = sa.text("""
    SELECT id, name,
        ARRAY(SELECT DISTINCT role FROM ntf.grants WHERE person_id = p.id ORDER BY role) AS roles,
        (SELECT count(*) FROM ntf.people WHERE manager_id = p.id) AS reports
    FROM (SELECT * FROM ntf.people WHERE status = 'ACTIVE' ORDER BY id LIMIT 200) p
    ORDER BY (SELECT count(*) FROM ntf.instances WHERE requester = p.id AND closed_at IS NULL)
        + (SELECT count(*) FROM ntf.tasks WHERE assignee = p.id AND closed_at IS NULL) DESC, id
""")


class Persona(BaseModel):
    id: str
    name: str
    roles: list[str]
    reports: int

    @property
    def kind(self) -> tuple[tuple[str, ...], bool]:
        return tuple(self.roles), not self.roles and self.reports > 0


async def list_personas(tx: Tx) -> list[Persona]:
    """An employee, a manager, and one holder of each mix of roles."""
    found = [Persona.model_validate(row._mapping) for row in await tx.all(_PEOPLE)]
    busiest = {persona.kind: persona for persona in reversed(found)}
    return [busiest[kind] for kind in sorted(busiest)]
