import pytest

from cli.dev.servers.service import Service
from ntf.db import migrate
from tests.support.installation import new_installation


@pytest.fixture
async def empty_installation(stack):
    return await new_installation(stack)


@pytest.fixture
def installation(empty_installation):
    migrate.upgrade(empty_installation["NTF_DATABASE_OWNER_URL"])
    return empty_installation


@pytest.fixture
def service(stack, tmp_path):
    """Makes an `ntf api` or `ntf worker` process, not yet started."""
    made = []

    def make(role, variables):
        made.append(Service(tmp_path, role, stack.ports.reserve(), variables))
        return made[-1]

    yield make
    for process in made:
        process.kill()
