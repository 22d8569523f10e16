"""What PostgreSQL lets a process of the first release do, which names no format."""

import json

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
            enter = sa.text("SELECT settings FROM ntf.enter(:tenant)")
            settings = await connection.scalar(enter, {"tenant": chat.org.tenant})
            return json.loads(settings), (await connection.execute(statement)).all()

    def claim(kind):
        return outbox.select().filter_by(kind=kind).with_for_update(skip_locked=True)

    async with chat.org.tx() as tx:
        for kind in ("event", "notification", "delivery"):
            await enqueue(tx, kind, {})

    settings, claimed = await as_first_release(claim("delivery"))
    assert (settings["channels.enabled"], len(claimed)) == (["IN_APP"], 1)
    for statement in (claim("event"), claim("notification"), tenants.select().with_for_update()):
        with pytest.raises(Unavailable):
            await as_first_release(statement)
    ok(await chat.call("ada", "PUT", "/channels/SLACK", {"enabled": False}))
    assert (await as_first_release(claim("event")))[1]
