import pytest

from tests.support.sending import Scripted, declare, use_providers


@pytest.fixture
async def acme(idle_org):
    await declare(idle_org)
    return idle_org


@pytest.fixture
def provider(acme, monkeypatch):
    scripted = Scripted()
    use_providers(monkeypatch, acme, scripted)
    return scripted
