import pytest
import sqlalchemy as sa

from ntf.directory.changes import DIRECTORY_CHANGED
from ntf.outbox.tables import outbox


@pytest.fixture
async def ada(idle_org):
    return await idle_org.person("ada")


@pytest.fixture
async def omar(idle_org):
    return await idle_org.person("omar")


@pytest.fixture
def announced(idle_org):
    """Whom each change named to the approval engine, in order."""

    async def read():
        changes = sa.select(outbox.c.body["people"]).where(outbox.c.kind == DIRECTORY_CHANGED)
        async with idle_org.tx() as tx:
            return list(await tx.scalars(changes.order_by(outbox.c.id)))

    return read
