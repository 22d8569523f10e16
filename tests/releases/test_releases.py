"""What each release stored still opens and finishes, and what it offered is still there."""

import asyncio
import gzip
import json
import subprocess
from decimal import Decimal
from importlib.metadata import version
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
from tests.support.desk import Desk, holders, ok
from tests.support.files import PNG
from tests.support.installation import new_installation
from tests.support.org import Org
from tests.support.waiting import eventually
from workflows.approval import Approval
from workflows.delivery import Delivery
from workflows.upkeep import Prune, Receipts, Repair

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt.gz"))
FIRST = RELEASES[0]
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


def test_the_current_version_is_recorded_with_a_run_that_continued_as_new():
    runs = json.loads(unpacked(FIRST.with_name(version("ntf")) / "histories.json.gz"))
    endings = [run["history"]["events"][-1]["eventType"] for run in runs]
    assert "EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW" in endings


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
            assert set(await tx.scalars(taken_over)) - {"expense"} == {"leave"}
        decided = ok(await desk.call("ada", "GET", "/reports/decisions"))["items"]
        columns = ("subject", "actor", "acting_for", "decision", "step", "source", "exceptions")
        # The first release did not record which way a decision came in.
        signal, api = (None, None) if release == FIRST else ("TEMPORAL", "API")
        leave = [row for row in reversed(decided) if row["request_type"] == "leave"]
        assert [[row[name] for name in columns] for row in leave] == [
            ["cancellable", "max", None, "APPROVED", 1, signal, ["TEMPORAL"] if signal else []],
            ["handler owed", "max", None, "APPROVED", 1, api, []],
            ["sent back", "max", None, "SENT_BACK", 1, api, []],
            ["halfway", "pia", "max", "APPROVED", 1, api, []],
            ["halfway", "hana", None, "APPROVED", 2, api, []],
        ]
        async with worker.running(runtime), desk.module_running() as calls:
            await for_every_tenant(runtime, REPAIRS)
            found = {
                one["subject"]: one for one in ok(await desk.module.get("/instances"))["items"]
            }
            await finish_simple_chains(desk, found)
            if release != FIRST:
                await finish_claims(desk, found, calls)
                await finish_shared_work(desk, found["added approver"])
                await desk.decide("max", found["continued"])
            ended = {subject: (await desk.get(one))["status"] for subject, one in found.items()}
            await eventually(lambda: nothing_unsent(org))

    cancelled = {"cancellable": "CANCELLED", "cancelled": "CANCELLED"}
    assert ended == dict.fromkeys(found, "APPROVED") | cancelled
    assert ("on_approved", "handler owed") in [(name, call.subject) for name, call in calls]


async def finish_simple_chains(desk, found):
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


async def finish_claims(desk, found, calls):
    branched = found["in branches"]
    (question,) = ok(await desk.call("eve", "GET", "/questions"))["items"]
    ok(await desk.call("eve", "POST", f"/questions/{question['id']}/answer", {"text": "Acme"}))
    assert holders(await desk.get(branched)) == ["dana", "omar"]
    for person in ("omar", "dana", "fay"):
        await desk.decide(person, branched)
    for claim in (branched, found["cut"]):
        await desk.until(claim, lambda one: one["handler"]["status"] == "DONE")
    paid = {call.subject: call.approved_amount for _, call in calls if call.approved_amount}
    assert paid == {"in branches": Decimal("30000.3"), "cut": Decimal("20000.3")}


async def finish_shared_work(desk, shared):
    bill = await desk.call("finn", "GET", f"/attachments/{shared['context']['bill']}")
    assert bill.content == PNG
    for person, sees_comment in (("finn", True), ("eve", False)):
        answer = await desk.call(person, "GET", f"/instances/{shared['id']}")
        assert (answer.status_code, "Again?" in answer.text) == (200, sees_comment)
    for person in ("fay", "max"):
        await desk.decide(person, shared)


async def ask_and_answer(desk, asker, instance):
    asked = await desk.on_task(asker, instance, "ask", {"text": "?", "to": "fay"})
    ok(await desk.call("fay", "POST", f"/questions/{asked['id']}/answer", {"text": "Yes"}))
    assert (await desk.get(instance))["timeline"][-1]["kind"] == "ANSWERED"


async def nothing_unsent(org):
    async with org.tx() as tx:
        return not await tx.first(sa.select(deliveries).where(deliveries.c.finished_at.is_(None)))
