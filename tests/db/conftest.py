from contextlib import AsyncExitStack

import pytest

from api.app import create_app
from ntf.runtime import open_runtime
from tests.support.org import Org
from tests.support.pgbouncer import PROGRAM, PgBouncer


@pytest.fixture
def pgbouncer(stack, tmp_path):
    if PROGRAM is None:
        pytest.skip("PgBouncer is not installed")
    server = PgBouncer(tmp_path, stack)
    server.start()
    yield server
    server.kill()


@pytest.fixture
async def org_with(idle_runtime):
    """Makes an idle tenant whose process has other settings."""
    async with AsyncExitStack() as runtimes:

        async def make(**settings):
            config = idle_runtime.config.model_copy(update=settings)
            runtime = await runtimes.enter_async_context(
                open_runtime(config, idle_runtime.temporal)
            )
            return await Org.create(runtime, create_app(runtime))

        yield make
