"""What PostgreSQL lets a process of the first release do, which names no format."""

import pytest
import sqlalchemy as sa

from ntf.db.base import tenants
from ntf.errors import Unavailable
from ntf.outbox.entries import enqueue
from ntf.outbox.tables import outbox
from tests.support.desk import ok


async def test_it_serves_a_tenant_with_slack_but_plans_none_of_its_notices(chat):
    async def as_first_release(statement):
        async with chat.org.runtime.db.unscoped() as connection:
            await connection.execute(sa.select(sa.func.ntf.enter(chat.org.tenant)))
            return (await connection.execute(statement)).all()

    def claim(kind):
        return outbox.select().filter_by(kind=kind).with_for_update(skip_locked=True)

    async with chat.org.tx() as tx:
        for kind in ("event", "notification", "delivery"):
            await enqueue(tx, kind, {})

    [tenant] = await as_first_release(tenants.select())
    assert tenant.settings["channels.enabled"] == ["IN_APP"]
    assert len(await as_first_release(claim("delivery"))) == 1
    for statement in (claim("event"), claim("notification")):
        with pytest.raises(Unavailable):
            await as_first_release(statement)
    patched = ok(await chat.call("ada", "PATCH", "/settings", {"digest.hour": 3}))
    assert patched["channels.enabled"] == ["IN_APP", "SLACK"]
    ok(await chat.call("ada", "PUT", "/channels/SLACK", {"enabled": False}))
    assert await as_first_release(claim("event"))
