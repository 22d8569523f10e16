"""Who counts as an auditor. What one may call is in test_every_route."""

import sqlalchemy as sa
from alembic import command

from ntf.db import migrate
from ntf.db.base import tenants
from tests.support.desk import Desk, ok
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
    assert role == {"confirmed": True, "holders": ["pia"]}
    assert await answers("pia") == [200, 200]
    logged = ok(await desk.call("pia", "GET", "/audit?action=roles.auditor_confirmed"))
    assert [entry["actor"] for entry in logged["items"]] == ["ada"]

    assert "whole organisation" in (await grant("fay", location="Pune"))[0]
    assert await answers("fay") == [404, 403]
