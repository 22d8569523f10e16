from importlib.metadata import EntryPoint

import pytest
import sqlalchemy as sa

from ntf.channels import registry
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.recipients.reach import reach
from ntf.directory.tables import people
from ntf.outbox.tables import outbox
from tests.channels.fakes import LOOPBACK, NUMBER, Fake


@pytest.fixture(scope="module")
def _fake():
    with Fake() as server:
        yield server
        server.shutdown()


@pytest.fixture
def fake(_fake):
    _fake.calls.clear()
    _fake.script.clear()
    return _fake


@pytest.fixture(scope="module")
async def provider(_fake):
    """Opens a provider aimed at the fake. They are reused, since a boto3 client is slow to make."""
    opened = {}

    def provider(key, **changes):
        name = repr((key, changes))
        if name not in opened:
            values = _fake.account(key, **changes)["settings"]
            settings = registry.tenant_settings(key, values, LOOPBACK)
            opened[name] = registry.provider_class(key)(settings, LOOPBACK)
        return opened[name]

    yield provider
    for each in opened.values():
        await each.close()


@pytest.fixture
def install(monkeypatch):
    """Makes these classes, by key, the only providers from other packages."""

    def install(**classes):
        found = [
            EntryPoint(key, f"{kind.__module__}:{kind.__name__}", registry.GROUP)
            for key, kind in classes.items()
        ]
        monkeypatch.setattr(registry, "entry_points", lambda group: found)
        for found_once in ("installed", "_founders", "channels", "chat_providers"):
            getattr(registry, found_once).cache_clear()

    yield install
    install()


class Acme:
    """A tenant, as its admin Ada and its employee Eve use it."""

    def __init__(self, org, ada, eve):
        self.org, self.tenant, self.runtime = org, org.tenant, org.runtime
        self.ada, self.eve = ada, eve

    async def set_up(self, channel, *accounts, **more):
        body = {"providers": accounts, **more}
        response = await self.ada.put(f"/channels/{channel}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    async def routes(self, channel):
        async with self.org.tx() as tx:
            return await self.runtime.resource(Accounts).routes(tx, channel)

    async def reach(self, channel, now=None):
        """Eve's addresses, or the reason."""
        async with self.org.tx(now) as tx:
            found = (await reach(self.runtime, tx, ["eve"], [channel]))["eve", channel]
        return found.reason or list(found.addresses)

    async def change_eve(self, **values):
        async with self.org.tx() as tx:
            await tx.execute(people.update().where(people.c.id == "eve").values(**values))

    async def events(self, type, tenant=None):
        query = sa.select(outbox.c.body["data"]).where(outbox.c.body["type"].astext == type)
        async with self.runtime.db.tenant(tenant or self.tenant) as tx:
            return list(await tx.scalars(query.order_by(outbox.c.id)))


@pytest.fixture
async def acme(idle_org):
    acme = Acme(idle_org, await idle_org.person("ada"), await idle_org.person("eve"))
    await acme.change_eve(phone=NUMBER)
    return acme
