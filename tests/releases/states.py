"""Requests in each state that a release can store, with the state's name as their subject."""

import sqlalchemy as sa

from ntf.deliveries.tables import deliveries
from ntf.tenants.suspension import resume, suspend
from tests.support import files
from tests.support.desk import HR, MANAGER, named, ok
from tests.support.policies import claim, publish_policy
from tests.support.waiting import eventually

CLAIM = claim(("eng", 20_000.1), ("sales", 10_000.2), note="Txai")
CUT = {"lines": [{"id": "b", "amount": 0.2}], "comment": "No receipt"}


async def populate(desk):
    await _simple_chains(desk)
    await _claims(desk)
    await _shared_work(desk)
    await _continued_as_new(desk)
    await _through_a_suspension(desk)

    async def retrying():
        async with desk.org.tx() as tx:
            return await tx.first(sa.select(deliveries).where(deliveries.c.attempts > 1))

    await eventually(retrying)


async def _simple_chains(desk):
    await desk.register()
    await desk.chain(MANAGER, HR | {"mode": "ALL", "condition": "days > 5"})
    quick = {"escalate_after_hours": 0.0002, "max_levels": 1}
    await desk.chain(MANAGER | quick, key="device")
    await desk.chain(named("eve", use_fallback=False), key="overtime")
    days = {"starts_on": "2026-01-01", "ends_on": "2035-12-31"}
    ok(await desk.call("ada", "PATCH", "/settings", {"delegation.max_days": 3660}))
    ok(await desk.call("max", "POST", "/delegations", {"delegate": "pia", **days}))

    async with desk.module_running():
        done = await desk.start(subject="cancellable", cancellable_until="2999-01-01T00:00:00Z")
        await desk.workflow(done).signal("approve", {"actor": "max"})
        await desk.workflow(done).result()
        cancelled = await desk.start(subject="cancelled")
        await desk.workflow(cancelled).cancel()
        await desk.workflow(cancelled).result()
    await desk.decide("max", await desk.start(subject="handler owed"))
    await desk.decide("max", await desk.start(subject="sent back"), "send-back", "Which days?")
    halfway = await desk.start(subject="halfway", context={"days": 9})
    await desk.decide("pia", halfway)
    await desk.decide("hana", halfway)
    await desk.start(request_type="overtime", subject="blocked")
    stuck = await desk.start(request_type="device", subject="stuck")
    await desk.until(stuck, lambda found: found["stuck"])

    body = desk.body(subject="waiting", tenant=desk.org.tenant)
    options = {"id": desk.workflow(body).id, "task_queue": "ntf"}
    waiting = await desk.temporal.start_workflow("Approval", body, **options)
    await waiting.signal("approve")
    await waiting.execute_update("start", body)


async def _claims(desk):
    await publish_policy(desk)
    branched = await desk.start("eve", "expense", subject="in branches", context=CLAIM)
    for person in ("max", "dana"):
        await desk.decide(person, branched)
    mended = {"context": CLAIM | {"note": "Taxi"}, "actor": "eve"}
    ok(await desk.module.post(f"/instances/{branched['id']}/edit", json=mended))
    await desk.decide("hugo", branched)
    await desk.on_task("omar", branched, "ask", {"text": "Which customer?"})

    cut = await desk.start("eve", "expense", subject="cut", context=CLAIM)
    for person in ("max", "dana", "hugo", "omar", "dana"):
        await desk.decide(person, cut)
    await desk.on_task("fay", cut, "approve", CUT)


async def _shared_work(desk):
    await files.claim_type(desk)
    await desk.chain(MANAGER | {"can_add": True}, key="claim")
    context = {"bill": await files.upload(await desk.api("eve"))}
    body = desk.body("eve", "claim", subject="added approver", context=context)
    shared = ok(await desk.call("eve", "POST", "/instances", body))
    path = f"/instances/{shared['id']}"
    ok(await desk.call("max", "POST", f"{path}/comments", {"text": "Again?", "private": True}))
    ok(await desk.call("max", "POST", f"{path}/watchers", {"person": "finn"}))
    addition = {"person": "fay", "when": "BEFORE", "comment": "Within policy?"}
    await desk.on_task("max", shared, "add-approver", addition)


async def _continued_as_new(desk):
    instance = await desk.start(subject="continued")
    workflow = desk.workflow(instance)
    first_run = (await workflow.describe()).run_id
    await desk.lengthen_history(instance)

    async def continued():
        return (await workflow.describe()).run_id != first_run

    await eventually(continued)
    await workflow.execute_update(
        "act", {"command": "edit", "actor": "eve", "context": {"days": 3}, "command_id": "1"}
    )


async def _through_a_suspension(desk):
    runtime, tenant = desk.org.runtime, desk.org.tenant
    workflow = desk.workflow(await desk.start(request_type="claim", subject="resumed", context={}))
    await suspend(runtime.db, tenant)
    await workflow.signal("approve", {"actor": "max"})
    async for event in workflow.fetch_history_events(wait_new_event=True):
        if b"Until the tenant is resumed" in event.user_metadata.summary.data:
            break
    await resume(runtime.db, tenant)
    await workflow.result()
