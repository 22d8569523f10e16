"""More calls than connections."""

import asyncio

import pytest
import sqlalchemy as sa

from ntf.db import admission
from ntf.db.admission import Admission, serving_call
from ntf.errors import Unavailable
from tests.support.desk import MANAGER, Desk, ok
from tests.support.org import Org


class Callers:
    def __init__(self, slots, per_tenant):
        self.admission = Admission(slots, per_tenant)
        self.served = []
        self.finish = asyncio.Semaphore(0)

    async def arrive(self, tenants, seconds=60):
        async def call(tenant):
            with serving_call(seconds):
                async with self.admission.slot(tenant):
                    self.served.append(tenant)
                    await self.finish.acquire()

        calls = [asyncio.create_task(call(tenant)) for tenant in tenants]
        await asyncio.sleep(0)
        return calls

    async def drain(self, calls):
        for _ in calls:
            self.finish.release()
        return await asyncio.gather(*calls, return_exceptions=True)


async def test_tenants_take_turns_however_many_calls_each_has_waiting():
    callers = Callers(slots=1, per_tenant=1)
    await callers.drain(await callers.arrive("aaaabbc"))
    assert "".join(callers.served) == "aabcaba"


async def test_a_full_queue_refuses_those_who_fill_it_and_nobody_else(monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAITING_PER_TENANT", 2)
    monkeypatch.setattr(admission, "MAX_WAITING", 3)
    callers = Callers(slots=1, per_tenant=1)
    calls = await callers.arrive("aaaabbc")
    refused = [call.done() and call.exception().status for call in calls]
    await callers.drain(calls)
    assert refused == [False, False, False, 429, False, 503, False]


async def test_a_call_is_refused_at_once_behind_a_queue_too_slow_for_its_limit():
    callers = Callers(slots=1, per_tenant=1)
    waiting = await callers.arrive("aa")
    await asyncio.sleep(0.06)
    [hurried] = await callers.arrive("a", seconds=0.1)
    waiting += await callers.arrive("a")

    assert hurried.exception().code == "overloaded"
    assert await callers.drain(waiting) == [None] * 3


async def test_a_call_that_gives_up_waiting_loses_no_slot():
    callers = Callers(slots=1, per_tenant=1)
    first, cancelled, granted_too_late = await callers.arrive("abc")
    [timed_out] = await callers.arrive("d", seconds=0)
    cancelled.cancel()
    with pytest.raises(Unavailable):
        await timed_out
    callers.finish.release()
    await asyncio.sleep(0)
    assert first.done()
    granted_too_late.cancel()

    assert await callers.drain(await callers.arrive("e", seconds=5)) == [None]
    assert callers.served == ["a", "e"]


async def test_a_call_that_has_begun_is_not_refused(monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAITING_PER_TENANT", 1)
    callers = Callers(slots=1, per_tenant=1)
    with serving_call(60):
        async with callers.admission.slot("a"):
            pass
        others = await callers.arrive("aa")
        callers.finish.release()
        async with callers.admission.slot("a"):
            assert callers.served == ["a"]
    await callers.drain(others)


async def test_a_flood_is_refused_unapplied_while_another_tenant_is_served(org_with, monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAITING_PER_TENANT", 5)
    org = await org_with(database_timeout_seconds=60)
    ada, other = await org.person("ada"), await Org.create(org.runtime, org.app)
    async with org.tx() as holder:
        await holder.execute(sa.text("LOCK ntf.projects IN EXCLUSIVE MODE"))
        calls = [asyncio.create_task(ada.put(f"/projects/p{n}", json={})) for n in range(16)]
        refused = await next(asyncio.as_completed(calls))
        ok(await (await other.person("ada")).put("/people/eve", json={"name": "Served"}))
    answers = await asyncio.gather(*calls)

    assert (refused.status_code, refused.json()["code"]) == (429, "overloaded")
    saved = {project["key"] for project in ok(await ada.get("/projects"))["items"]} - {"apollo"}
    assert saved == {f"p{n}" for n, answer in enumerate(answers) if answer.is_success}
    assert len(saved) == 15


async def test_32_callers_raise_and_approve_with_no_refusal(org_with):
    desk = await Desk.open(await org_with(database_timeout_seconds=120))
    await desk.chain(MANAGER)
    await desk.api("max")

    async def caller():
        task = (await desk.start())["tasks"][0]["id"]
        return ok(await desk.call("max", "POST", f"/tasks/{task}/approve"))["status"]

    assert await asyncio.gather(*(caller() for _ in range(32))) == ["APPROVED"] * 32
