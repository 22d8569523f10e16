import pytest

from ntf.db import migrate
from ntf.db.base import tenants
from tests.submissions.conftest import payroll, producer_url  # noqa: F401
from tests.support.desk import Desk
from tests.support.files import claim_type


@pytest.fixture
async def desk(idle_org):
    opened = Desk(idle_org, await idle_org.service())
    await claim_type(opened)
    return opened


@pytest.fixture(autouse=True)
def _none_stays_suspended(idle_runtime):
    """Other tests visit every tenant of this database."""
    yield
    with migrate.as_owner(idle_runtime.config.database_owner_url) as owner:
        owner.execute(tenants.update().values(status="ACTIVE", suspended_at=None))
