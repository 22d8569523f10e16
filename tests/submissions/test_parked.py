import pytest

from ntf.errors import NotFound
from ntf.outbox.tables import outbox
from ntf_client import read_outcome, submit
from tests.support.cli import ntf


@pytest.fixture
async def parked(idle_org, payroll):
    event = {"id": "1", "type": "payroll.closed", "data": {"salary": "private"}}
    id = submit(payroll, idle_org.tenant, "event", event)
    payroll.commit()
    async with idle_org.tx() as tx:
        await tx.execute(outbox.update().values(status="PARKED", attempts=6, error="KeyError"))
    return id


async def test_an_admin_sees_why_work_is_parked_and_replays_it(idle_org, payroll, parked):
    ada = await idle_org.person("ada")
    listed = await ada.get("/outbox")
    [entry] = listed.json()["items"]
    assert (entry["type"], entry["error"]) == ("payroll.closed", "KeyError")
    assert "private" not in listed.text
    assert read_outcome(payroll, idle_org.tenant, parked).outcome == "FAILED"

    assert (await ada.post(f"/outbox/{parked}/replay")).json() == {"replayed": 1}
    await idle_org.drain()
    assert read_outcome(payroll, idle_org.tenant, parked).outcome == "ACCEPTED"
    assert (await ada.post(f"/outbox/{parked}/replay")).status_code == 404


async def test_an_operator_replays_an_entry_without_knowing_its_tenant(idle_org, parked):
    listing = ("outbox", "list", "--tenant", idle_org.tenant)
    assert (await ntf(idle_org.runtime, *listing)).stdout.startswith(f"{parked}\t")
    await ntf(idle_org.runtime, "outbox", "replay", parked)
    assert (await ntf(idle_org.runtime, *listing)).stdout == ""
    with pytest.raises(NotFound):
        await ntf(idle_org.runtime, "outbox", "replay", parked)
