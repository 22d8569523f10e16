"""What each release stored still opens and finishes, and what it offered is still there."""

import asyncio
import gzip
import json
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

import worker
from activities.upkeep import REPAIRS, for_every_tenant
from api.app import create_app
from ntf import temporal
from ntf.approvals.setup.request_types import all_types
from ntf.approvals.tables import request_types
from ntf.config import Config
from ntf.db import migrate
from ntf.deliveries.tables import deliveries
from ntf.runtime import open_runtime
from tests.releases.record import SECRET
from tests.releases.surface import public_surface
from tests.support.desk import Desk, ok
from tests.support.installation import new_installation
from tests.support.org import Org
from tests.support.waiting import eventually
from workflows.approval import Approval
from workflows.delivery import Delivery
from workflows.upkeep import Prune, Receipts, Repair

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt.gz"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def unpacked(path):
    return gzip.decompress(path.read_bytes())


@each_release
def test_nothing_public_has_been_removed(release, idle_app):
    promised = set(unpacked(release / "surface.txt.gz").decode().splitlines())
    assert sorted(promised - public_surface(idle_app)) == []


@each_release
async def test_recorded_histories_replay(release):
    workflows = [Approval, Delivery, Prune, Receipts, Repair]
    replayer = Replayer(workflows=workflows, workflow_runner=UnsandboxedWorkflowRunner())
    runs = json.loads(unpacked(release / "histories.json.gz"))
    assert len(runs) > len(workflows)
    for run in runs:
        await replayer.replay_workflow(WorkflowHistory.from_json(run["id"], run["history"]))


@each_release
async def test_a_dump_migrates_and_everything_open_in_it_finishes(release, stack):
    variables = await new_installation(stack)
    owner_url = variables["NTF_DATABASE_OWNER_URL"]
    restore = [stack.bin_dir / "psql", "--quiet", "--set=ON_ERROR_STOP=1", owner_url]
    dump = unpacked(release / "database.sql.gz")
    await asyncio.to_thread(subprocess.run, restore, input=dump, check=True, capture_output=True)
    migrate.upgrade(owner_url)

    settings = {
        "database_url": variables["NTF_DATABASE_URL"],
        "smtp_url": variables["NTF_SMTP_URL"],
    }
    client = await temporal.connect(stack.temporal_address, variables["TEMPORAL_NAMESPACE"])
    await temporal.ensure_search_attributes(client)
    async with open_runtime(Config(secret=SECRET, **settings), client) as runtime:
        [tenant] = set(await runtime.db.tenant_keys()) - {"system"}
        org = Org(runtime, create_app(runtime), tenant)
        desk = Desk(org, await org.service())
        async with org.tx() as tx:
            # However long the next retry was to wait.
            unsent = deliveries.c.finished_at.is_(None)
            await tx.execute(deliveries.update().where(unsent), {"not_before": tx.now})
            assert {type.status for type in await all_types(tx)} == {"LIVE"}
            taken_over = sa.select(request_types.c.key).where(request_types.c.owned_since < tx.now)
            assert await tx.scalars(taken_over) == ["leave"]
        decided = ok(await desk.call("ada", "GET", "/reports/decisions"))["items"]
        columns = ("subject", "actor", "acting_for", "decision", "step", "source", "exceptions")
        assert [[row[name] for name in columns] for row in reversed(decided)] == [
            ["cancellable", "max", None, "APPROVED", 1, None, []],
            ["handler owed", "max", None, "APPROVED", 1, None, []],
            ["sent back", "max", None, "SENT_BACK", 1, None, []],
            ["halfway", "pia", "max", "APPROVED", 1, None, []],
            ["halfway", "hana", None, "APPROVED", 2, None, []],
        ]
        async with worker.running(runtime), desk.module_running() as calls:
            await for_every_tenant(runtime, REPAIRS)
            ended = await finish_everything(desk)
            await eventually(lambda: nothing_unsent(org))

    assert ended == {"cancellable": "CANCELLED", "cancelled": "CANCELLED"} | dict.fromkeys(
        ["handler owed", "sent back", "halfway", "blocked", "stuck", "waiting"], "APPROVED"
    )
    assert ("on_approved", "handler owed") in [(name, call.subject) for name, call in calls]


async def finish_everything(desk):
    found = {one["subject"]: one for one in ok(await desk.module.get("/instances"))["items"]}

    async def move(person, subject, action, /, **body):
        ok(await desk.call(person, "POST", f"/instances/{found[subject]['id']}/{action}", body))

    for subject in ("cancelled", "handler owed", "sent back", "blocked"):
        await move("ada", subject, "comments", text="Noted", private=True)
        await move("ada", subject, "watchers", person="fay")
    for person, subject in (("hugo", "halfway"), ("max", "stuck")):
        await ask_and_answer(desk, person, found[subject])
    await move("eve", "cancellable", "cancel")
    await move("ada", "blocked", "assign", to="max", comment="Covering")
    ok(await desk.module.post(f"/instances/{found['sent back']['id']}/resubmit"))
    await desk.decide("hugo", found["halfway"])
    for subject in ("sent back", "blocked", "stuck", "waiting"):
        await desk.decide("max", found[subject])
    await desk.until(found["handler owed"], lambda one: one["handler"]["status"] == "DONE")
    return {subject: (await desk.get(one))["status"] for subject, one in found.items()}


async def ask_and_answer(desk, asker, instance):
    task = next(t for t in await desk.inbox(asker) if t["instance_id"] == instance["id"])
    asked = await desk.call(asker, "POST", f"/tasks/{task['id']}/ask", {"text": "?", "to": "fay"})
    ok(await desk.call("fay", "POST", f"/questions/{ok(asked)['id']}/answer", {"text": "Yes"}))
    assert (await desk.get(instance))["timeline"][-1]["kind"] == "ANSWERED"


async def nothing_unsent(org):
    async with org.tx() as tx:
        return not await tx.first(sa.select(deliveries).where(deliveries.c.finished_at.is_(None)))
