import pytest

from tests.support.scim import Provider


@pytest.fixture
async def idp(idle_org):
    return await Provider.of(idle_org)
