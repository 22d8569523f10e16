"""A running worker, two tenants whose servers never answer, and a third that is served."""

import asyncio

import pytest

from ntf.deliveries.tables import deliveries
from tests.support.deliveries import stored
from tests.support.org import Org
from tests.support.sending import Scripted, declare, plan, use_providers
from tests.support.waiting import eventually
from tests.support.webhooks import publish, subscribe


@pytest.fixture
async def silent_port():
    """Accepts connections and says nothing."""
    held = []
    server = await asyncio.start_server(lambda _, writer: held.append(writer), "127.0.0.1", 0)
    yield server.sockets[0].getsockname()[1]
    server.close()
    for writer in held:
        writer.close()


async def stall(org, port):
    settings = {"host": "127.0.0.1", "port": port, "security": "none", "sender": "hr@acme.example"}
    accounts = {"providers": [{"provider": "smtp", "settings": settings}]}
    (await (await org.person("ada")).put("/channels/EMAIL", json=accounts)).raise_for_status()
    for n in range(6):
        await subscribe(org, f"http://127.0.0.1:{port}/{n}")
    await declare(org)
    await publish(org, 2)
    await plan(org, 20)

    async def every_lane_is_sending():
        return len({row.endpoint_id for row in await stored(org, status="SENDING")}) == 7

    await eventually(every_lane_is_sending)


async def call_off(org):
    """The suite's worker would go on retrying them."""
    await (await org.person("ada")).put("/channels/EMAIL", json={"providers": []})
    async with org.tx() as tx:
        unfinished = deliveries.update().filter_by(finished_at=None)
        await tx.execute(unfinished, {"cancel_reason": "cancelled"})


async def test_hung_servers_of_two_tenants_do_not_hold_up_a_third(org, silent_port, monkeypatch):
    flooding = [await Org.create(org.runtime, org.app) for _ in range(2)]
    await asyncio.gather(*(stall(each, silent_port) for each in flooding))

    use_providers(monkeypatch, org, Scripted())
    await declare(org)
    await plan(org)

    await eventually(lambda: stored(org, status="SENT"))
    for each in flooding:
        assert not any(row.attempts for row in await stored(each, channel="EMAIL"))
        await call_off(each)
