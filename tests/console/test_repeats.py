"""A save whose answer is lost, and is then sent again."""

import asyncio
import re
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from ntf.db import Database
from ntf.errors import Unavailable
from tests.console.support import text_of
from tests.console.tabs import Tab
from tests.support.desk import ok

DELEGATIONS = "/console/delegations"
KEYS = "/console/admin/settings/keys"


@pytest.fixture
def lose_answer(monkeypatch):
    """Once called with a table, the next commit that writes to it is reported as failed."""
    real, armed = Database.tenant, []

    @asynccontextmanager
    async def tenant(self, *args, **options):
        async with real(self, *args, **options) as tx:
            yield tx
            table = armed[0] if armed else None
            lost = table and await tx.first(written(table))
        if lost and armed:
            armed.clear()
            raise Unavailable("PostgreSQL is not available. Try again.")

    monkeypatch.setattr(Database, "tenant", tenant)
    return armed.append


def written(table):
    return sa.text(f"SELECT 1 FROM ntf.{table} WHERE xmin = xid(pg_current_xact_id_if_assigned())")


def delegation():
    today = str(datetime.now(UTC).date())
    return {"delegate": "pia", "starts_on": today, "ends_on": today, "_key": "one"}


async def test_a_form_that_timed_out_keeps_its_key_and_is_then_found_to_be_saved(
    surf, desk, lose_answer
):
    max_ = await surf("max")
    lose_answer("delegations")
    unsure = await max_.submit(DELEGATIONS, delegation())
    assert "may or may not have been saved" in text_of(unsure)
    assert 'name="_key" value="one"' in unsure.text

    again = await max_.submit(DELEGATIONS, delegation())

    assert "already saved" in text_of(again)
    assert len(ok(await desk.call("max", "GET", "/delegations"))["items"]) == 1


async def test_a_form_sent_twice_at_once_adds_one_thing_and_a_new_form_adds_another(surf, desk):
    omar, key = await surf("omar"), {"service": "payroll", "roles[]": "module", "_key": "one"}
    pages = await asyncio.gather(omar.submit(KEYS, key), omar.submit(KEYS, key))
    assert sorted("The new key" in text_of(page) for page in pages) == [False, True]

    await omar.submit(KEYS, key | {"_key": "two"})

    issued = ok(await desk.call("omar", "GET", "/audit", params={"action": "key.issued"}))["items"]
    assert [entry["details"]["service"] for entry in issued].count("payroll") == 2


async def test_a_resubmission_that_timed_out_makes_one_revision(surf, desk, lose_answer):
    leave = await desk.start()
    await desk.decide("max", leave, "send-back", "Why?")
    tab = await Tab.open(await surf("eve"), f"/console/requests/{leave['id']}/edit", "title")
    lose_answer("timeline")
    unsure = await tab.save({"title": "Moving house", "_move": "resubmit"})
    assert "may or may not have been saved" in text_of(unsure)

    again = await tab.save({"_move": re.search(r'name="_move" value="(\w+)"', unsure.text)[1]})

    assert "Your request is submitted again" in text_of(again)
    stored = await desk.get(leave)
    assert (stored["revision"], stored["title"]) == (2, "Moving house")


async def test_a_request_that_is_changed_and_sent_again_is_not_taken_for_the_first(surf, desk):
    eve, path = await surf("eve"), "/console/requests/new/leave"
    form = {"_subject": "A1", "_key": "one", "context.days": "2"}
    await eve.submit(path, form)

    changed = await eve.submit(path, form | {"context.days": "3"})

    assert "What you changed since is not in it" in text_of(changed)
    assert 'value="A1"' not in changed.text
    (only,) = ok(await desk.call("eve", "GET", "/instances"))["items"]
    assert only["context"]["days"] == 2


async def test_a_decision_whose_answer_was_lost_is_shown_as_made(surf, desk, lose_answer):
    leave, max_ = await desk.start(), await surf("max")
    lose_answer("timeline")

    page = await max_.submit(f"/console/tasks/{leave['tasks'][0]['id']}", {"decision": "approve"})

    assert "You approved this" in text_of(page)
    assert "not saved" not in text_of(page)
