"""Approvals through real `ntf` processes, some of which die."""

import asyncio
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import httpx
import pytest
import yaml

from api.app import create_app
from ntf import temporal
from ntf.config import Config
from ntf.runtime import open_runtime
from tests.support.commands import environment
from tests.support.desk import MANAGER, Desk, holders, ok
from tests.support.org import Org
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
async def desk(installation):
    config = Config(
        database_url=installation["NTF_DATABASE_URL"], secret=installation["NTF_SECRET"]
    )
    address = installation["TEMPORAL_ADDRESS"], installation["TEMPORAL_NAMESPACE"]
    async with open_runtime(config, await temporal.connect(*address)) as runtime:
        yield await Desk.open(await Org.create(runtime, create_app(runtime)))


@pytest.fixture
async def worker(installation, service):
    process = service("worker", installation)
    await asyncio.to_thread(process.start)
    return process


def entries(instance, kind):
    return [entry for entry in instance["timeline"] if entry["kind"] == kind]


async def test_timers_survive_a_killed_worker_and_missed_ones_do_not_cascade(desk, worker):
    hours = {"remind_after_hours": 0.0003, "escalate_after_hours": 0.001}
    await desk.chain(MANAGER | hours | {"max_levels": 2, "timeout_action": "APPROVE"})
    leave = await desk.start()
    await desk.until(leave, lambda found: entries(found, "REMINDED"))
    worker.kill()
    await asyncio.to_thread(worker.start)

    done = await desk.until(leave, lambda found: found["status"] == "APPROVED")
    [timeout], escalations = entries(done, "APPROVED"), entries(done, "ESCALATED")
    assert ([entry["person"] for entry in escalations], timeout["auto"]) == (["dana", "cleo"], True)
    first, second, third = (datetime.fromisoformat(e["at"]) for e in [*escalations, timeout])
    assert min(second - first, third - second) >= timedelta(seconds=3.6)

    late = await desk.call(
        "max", "POST", f"/tasks/{leave['tasks'][0]['id']}/reject", {"comment": "No"}
    )
    assert (late.status_code, await desk.inbox("max")) == (409, [])
    assert "approved after a timeout on" in late.json()["detail"]


async def test_a_signal_that_came_before_a_deadline_wins_though_the_worker_was_down(desk, worker):
    await desk.chain(
        MANAGER | {"escalate_after_hours": 0.002, "max_levels": 0, "timeout_action": "REJECT"}
    )
    leave = await desk.start()
    worker.kill()
    await desk.workflow(leave).signal("approve", {"actor": "max"})

    async def overdue():
        return datetime.now(UTC) > datetime.fromisoformat(leave["tasks"][0]["due_at"])

    await eventually(overdue)
    await asyncio.to_thread(worker.start)
    assert (await desk.workflow(leave).result())["status"] == "APPROVED"


async def test_people_raise_and_decide_with_no_worker_and_the_module_hears_later(desk, worker):
    await desk.register()
    worker.kill()
    leave = await desk.decide("max", await desk.start())
    assert (leave["status"], leave["handler"]["status"]) == ("APPROVED", "WAITING")
    await asyncio.to_thread(worker.start)
    async with desk.module_running() as calls:
        assert (await desk.workflow(leave).result())["status"] == "APPROVED"
    assert [name for name, _ in calls] == ["on_approved"]


async def test_the_example_module_files_leave_and_delegates_for_its_dates(
    desk, worker, installation, service
):
    api = service("api", installation)
    await asyncio.to_thread(api.start)
    module = await desk.org.service("leave", ["module", "hr_admin"])
    token = module.headers["Authorization"].removeprefix("Bearer ")
    url = httpx.URL(scheme="http", host="127.0.0.1", port=api.port)
    arguments = [desk.org.tenant, "max", "2099-03-01", "2099-03-03", "pia"]
    example = await asyncio.create_subprocess_exec(
        *(sys.executable, EXAMPLES / "leave_module.py", *arguments),
        env=environment(**installation, NTF_URL=url, NTF_TOKEN=token),
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        [task] = await eventually(lambda: desk.inbox("dana"))
        assert holders(ok(await desk.call("dana", "POST", f"/tasks/{task['id']}/approve"))) == []
        assert (await example.communicate())[0].decode().endswith("APPROVED\n")
    finally:
        if example.returncode is None:
            example.kill()
    [delegation] = ok(await desk.call("pia", "GET", "/delegations"))["items"]
    found = (delegation["delegator"], delegation["starts_on"], delegation["ends_on"])
    assert found == ("max", "2099-03-01", "2099-03-03")


async def test_the_example_expense_module_pays_the_cut_amount(desk, worker, installation, service):
    api = service("api", installation)
    await asyncio.to_thread(api.start)
    for path, body in {
        "person-fields/grade": {"type": "TEXT"},
        "person-fields/hr_partner": {"type": "PERSON"},
        "people/eve": {"attributes": {"grade": "IC", "hr_partner": "hugo"}},
        "people/max": {"attributes": {"grade": "M1"}},
        "people/dana": {"attributes": {"grade": "M2"}},
        "departments/sales": {"head_id": "pia"},
    }.items():
        ok(await desk.call("ada", "PUT", f"/{path}", body))
    token = desk.module.headers["Authorization"].removeprefix("Bearer ")
    url = httpx.URL(scheme="http", host="127.0.0.1", port=api.port)

    async def example(*arguments):
        return await asyncio.create_subprocess_exec(
            *(sys.executable, EXAMPLES / "expense_module.py", desk.org.tenant, *arguments),
            env=environment(**installation, NTF_URL=url, NTF_TOKEN=token),
            stdout=asyncio.subprocess.PIPE,
        )

    assert await (await example("register")).wait() == 0
    policy = yaml.safe_load((EXAMPLES / "expense_policy.yaml").read_text())
    assert ok(await desk.call("ada", "PUT", "/workflows/expense", policy))["warnings"] == []
    module = await example("claim", "eve", "--abroad", "eng=9000.10", "sales=20000.20")
    try:
        cut = {"lines": [{"id": 2, "amount": 15000.1}], "comment": "Economy class only"}
        for person in ("max", "dana", "hugo", "pia", "fay"):
            [task] = await eventually(partial(desk.inbox, person))
            body = cut if person == "fay" else {}
            ok(await desk.call(person, "POST", f"/tasks/{task['id']}/approve", body))
        assert (await module.communicate())[0].decode().splitlines()[1:] == [
            "Line 2 was cut from 20000.20 to 15000.10",
            "Paid 24000.20 to eve",
            "APPROVED",
        ]
    finally:
        if module.returncode is None:
            module.kill()
