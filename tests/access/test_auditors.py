"""Who counts as an auditor. What one may call is in test_every_route."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import command

from ntf.approvals.tables import readers
from ntf.db import migrate
from ntf.db.base import tenants
from tests.support.desk import MANAGER, Desk, named, ok
from tests.support.installation import new_installation

EARLIER_TENANTS = """
    INSERT INTO ntf.tenants (tenant, name)
        SELECT key, key FROM unnest(ARRAY['granted', 'chained', 'plain']) key;
    INSERT INTO ntf.grants (tenant, person_id, role)
        VALUES ('granted', 'pia', 'auditor'), ('plain', 'auditor', 'hr_admin');
    INSERT INTO ntf.chains (tenant, request_type, version, chain, created_at, created_by) VALUES
        ('chained', 'a', 1, '{"steps": [{"resolver_args": {"role": "auditor"}}]}', now(), 'ada'),
        ('plain', 'a', 1, '{"steps": [{"name": "auditor"}]}', now(), 'ada');
"""


async def test_an_upgrade_marks_the_tenants_that_already_use_the_name(stack):
    url = (await new_installation(stack))["NTF_DATABASE_OWNER_URL"]
    with migrate.as_owner(url) as connection:
        connection.execute(sa.text("CREATE SCHEMA ntf"))
        command.upgrade(migrate.alembic_config(connection), "0009")
        connection.exec_driver_sql(EARLIER_TENANTS)
    migrate.upgrade(url)
    with migrate.as_owner(url) as connection:
        marked = connection.scalars(sa.select(tenants.c.tenant).where(tenants.c.own_auditor_role))
        assert set(marked) == {"granted", "chained"}


async def test_a_tenants_own_auditors_gain_nothing_until_an_admin_confirms(idle_org):
    desk = await Desk.open(idle_org)
    request = f"/instances/{(await desk.start())['id']}"
    async with idle_org.tx() as tx:
        await tx.execute(tenants.update().values(own_auditor_role=True))

    async def grant(person, **scope):
        roles = {"roles": [{"role": "auditor", **scope}]}
        return ok(await desk.call("ada", "PUT", f"/people/{person}", roles)).get("warnings")

    async def answers(person):
        return [(await desk.call(person, "GET", path)).status_code for path in (request, "/audit")]

    assert await grant("pia") == ["The role auditor gives no access until an admin confirms it."]
    assert await answers("pia") == [404, 403]
    assert (await desk.call("pia", "POST", "/roles/auditor/confirm")).status_code == 403
    ok(await (await idle_org.service("warehouse", ["auditor"])).get(request))

    for _ in range(2):
        role = ok(await desk.call("ada", "POST", "/roles/auditor/confirm"))
    assert (role["confirmed"], role["holders"]) == (True, ["pia"])
    assert await answers("pia") == [200, 200]
    logged = ok(await desk.call("pia", "GET", "/audit?action=roles.auditor_confirmed"))
    assert [entry["actor"] for entry in logged["items"]] == ["ada"]

    assert "whole organisation" in (await grant("fay", location="Pune"))[0]
    assert await answers("fay") == [404, 403]


async def test_the_readers_that_are_listed_are_those_who_can_read(idle_org):
    desk, today = await Desk.open(idle_org), datetime.now(UTC).date()
    for person, role in {
        "asha": {"role": "auditor"},
        "local": {"role": "auditor", "location": "Pune"},
        "hugo": {"role": "hr_manager", "location": "London"},
        "wes": {"role": "clerk"},
    }.items():
        ok(await desk.call("ada", "PUT", f"/people/{person}", {"name": person, "roles": [role]}))
    days = {"starts_on": str(today), "ends_on": str(today + timedelta(days=1))}
    for away, delegate in (("max", "pia"), ("fay", "finn")):
        ok(await desk.call(away, "POST", "/delegations", {"delegate": delegate, **days}))
    await desk.chain(MANAGER, named("fay"))
    request = f"/instances/{(started := await desk.start())['id']}"
    await desk.decide("pia", started)
    async with idle_org.tx() as tx:
        watcher = {"instance_id": started["id"], "person_id": "wes", "reason": "WATCHER"}
        await tx.execute(readers.insert(), watcher)
    await idle_org.service("hris", ["directory"])

    found = ok(await desk.call("asha", "GET", f"{request}/readers"))

    assert (listed := {reader["person"]: reader["reasons"] for reader in found["readers"]}) == {
        "eve": ["REQUESTER"],
        "max": ["APPROVER", "MANAGER"],
        "fay": ["APPROVER"],
        **{person: ["DELEGATE"] for person in ("pia", "finn")},
        "wes": ["WATCHER"],
        **{person: ["MANAGER"] for person in ("dana", "cleo")},
        "hana": ["HR_MANAGER"],
        **{person: ["ADMIN"] for person in ("ada", "omar")},
        "asha": ["AUDITOR"],
    }
    assert found["services"] == ["hr-suite"]
    for person in (one["id"] for one in ok(await desk.call("ada", "GET", "/people"))["items"]):
        assert (await desk.call(person, "GET", request)).is_success == (person in listed), person
    assert (await desk.call("eve", "GET", f"{request}/readers")).status_code == 403
