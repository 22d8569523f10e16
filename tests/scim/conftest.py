import sys

import pytest

import cli.main  # noqa: F401
from tests.support.scim import Provider

# The API and the worker are loaded by now, and no test that uses the SCIM libraries is.
_MODULES_AT_START = frozenset(sys.modules)


@pytest.fixture
def modules_at_start():
    return _MODULES_AT_START


@pytest.fixture
async def idp(idle_org):
    return await Provider.of(idle_org)
