"""When a type is on people's screens, and who may raise it."""

from datetime import UTC, datetime

import sqlalchemy as sa

from ntf.approvals.setup import request_types, versions
from tests.support.cli import ntf
from tests.support.desk import MANAGER, holders, ok


async def offered(desk, person="eve"):
    found = ok(await desk.call(person, "GET", "/request-types", params={"can_raise": True}))
    return {type["key"] for type in found["items"]}


async def raises(desk, person, key, requester=None):
    return await desk.call(person, "POST", "/instances", desk.body(requester or person, key))


async def status_in(desk, year, key):
    async with desk.org.tx(datetime(year, 6, 1, tzinfo=UTC)) as tx:
        return (await request_types.find(tx, key)).status


async def test_a_new_type_is_a_draft_until_its_chain_is_published(desk):
    ok(await desk.call("ada", "POST", "/workflows/trip/versions", {"steps": [MANAGER]}))
    saved = ok(await desk.call("ada", "PUT", "/request-types/trip", {"label": "Trip"}))

    assert saved["status"] == "DRAFT"
    assert "trip" not in (await desk.call("eve", "GET", "/request-types")).text
    assert (await raises(desk, "eve", "trip")).json()["code"] == "not_published"

    ok(await desk.call("ada", "POST", "/workflows/trip/versions/1/publish"))
    assert "trip" in await offered(desk)
    ok(await raises(desk, "eve", "trip"))


async def test_a_registered_type_with_no_chain_starts_but_is_not_offered(desk):
    await desk.register("loan")
    ok(await desk.call("ada", "PUT", "/request-types/trip", {}))

    assert holders(await desk.start(request_type="loan")) == ["max"]
    assert holders(ok(await raises(desk, "eve", "trip"))) == ["max"]
    assert not {"loan", "trip"} & await offered(desk)


async def test_saving_never_brings_back_a_retired_type_but_publishing_does(desk):
    await desk.chain(MANAGER)
    ok(await desk.call("ada", "DELETE", "/workflows/leave"))

    renamed = ok(await desk.call("ada", "PUT", "/request-types/leave", {"label": "Holiday"}))
    ok(await desk.call("ada", "POST", "/workflows/leave/versions", {"steps": [MANAGER]}))
    assert renamed["status"] == (await desk.register())["status"] == "RETIRED"
    assert (await desk.module.post("/instances", json=desk.body())).status_code == 422

    assert (await desk.chain(MANAGER))["status"] == "LIVE"


async def test_a_type_goes_live_with_its_first_version_unless_that_is_cancelled(desk):
    for year in (2998, 2999):
        await desk.chain(MANAGER, key="trip", effective_from=f"{year}-01-01")
    await desk.chain(MANAGER, effective_from="2998-01-01")
    assert await status_in(desk, 2997, "trip") == "DRAFT"
    assert await status_in(desk, 2998, "trip") == "LIVE"

    ok(await desk.call("ada", "POST", "/workflows/trip/versions/1/cancel"))
    ok(await desk.call("ada", "POST", "/workflows/leave/versions/2/cancel"))

    assert await status_in(desk, 2998, "trip") == "DRAFT"
    assert await status_in(desk, 2999, "trip") == "LIVE"
    assert "leave" in await offered(desk)


async def test_a_type_that_the_first_release_stored_is_live(desk):
    async with desk.org.tx() as tx:
        insert = "INSERT INTO ntf.request_types (key, label, handlers) VALUES ('trip', 'T', '{}')"
        await tx.execute(sa.text(insert))
    assert "trip" in await offered(desk)


async def test_only_finance_and_admins_raise_a_payroll_run(desk):
    for person, allowed in {"eve": False, "hana": False, "fay": True, "ada": True}.items():
        assert ("payroll_run" in await offered(desk, person)) == allowed
        assert (await raises(desk, person, "payroll_run")).status_code == (201 if allowed else 403)
        assert "leave" in await offered(desk, person)

    on_behalf = (await raises(desk, "ada", "payroll_run", requester="eve")).status_code
    for_finance = (await raises(desk, "hana", "payroll_run", requester="fay")).json()["code"]
    assert (on_behalf, for_finance) == (201, "may_not_raise")
    preview = await desk.call("eve", "POST", "/workflows/payroll_run/preview", {"requester": "eve"})
    assert preview.json()["code"] == "may_not_raise"


async def test_someone_who_may_not_raise_a_type_cannot_revise_a_request_of_it(desk):
    path = f"/instances/{ok(await raises(desk, 'eve', 'leave'))['id']}"
    ok(await desk.call("ada", "PUT", "/request-types/leave", {"raised_by": ["hr_manager"]}))

    edit = await desk.call("eve", "POST", f"{path}/edit", {"context": {"days": 4}})

    assert edit.json()["code"] == "may_not_raise"
    ok(await desk.call("eve", "POST", f"{path}/withdraw"))


async def test_a_file_says_who_may_raise_its_type_and_leaves_a_modules_type_alone(desk):
    ok(await desk.call("ada", "PUT", "/request-types/payroll_run", {"raised_by": None}))
    await desk.register(label="Time off")
    assert "payroll_run" in await offered(desk)

    arguments = ("workflows", "apply", versions.SHIPPED, "--tenant", desk.org.tenant)
    done = await ntf(desk.org.runtime, *arguments)

    assert "payroll_run" not in await offered(desk)
    assert "leave belongs to the service" in done.stderr
    assert ok(await desk.module.get("/request-types/leave"))["label"] == "Time off"
