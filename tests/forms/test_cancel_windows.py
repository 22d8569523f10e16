from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ntf.approvals.cancel_windows import CancelWindow
from tests.support.desk import Desk, ok

DATED = {"properties": {"days": {"type": "number"}, "on": {"type": "string", "format": "date"}}}
APPROVED_AT = datetime(2030, 3, 1, 20, tzinfo=UTC)  # Already the 2nd in Kolkata.


@pytest.mark.parametrize(
    ("window", "context", "end"),
    [
        ({"field": "on"}, {"on": "2030-05-10"}, "2030-05-10 18:29:59"),
        ({"field": "on", "days": -1}, {"on": "2030-05-10"}, "2030-05-09 18:29:59"),
        ({"days": 7}, {}, "2030-03-09 18:29:59"),
        ({"field": "on"}, {}, None),
        ({"field": "on"}, {"on": "soon"}, None),
        ({"field": "on", "days": 1}, {"on": "9999-12-31"}, None),
    ],
)
def test_a_window_ends_with_a_day_in_the_tenants_zone(window, context, end):
    found = CancelWindow(**window).end(context, APPROVED_AT, ZoneInfo("Asia/Kolkata"))
    assert found == (end and datetime.fromisoformat(f"{end}Z"))


async def test_the_types_window_holds_unless_the_request_has_its_own(org):
    desk = await Desk.open(org)
    rules = {"context_schema": DATED, "cancel_window": {"field": "on", "days": -1}}
    ok(await desk.call("ada", "PUT", "/request-types/leave", rules))

    async def cancelling(day, **own):
        instance = await desk.start(context={"days": 1, "on": day}, **own)
        approved = await desk.decide("max", instance)
        answer = await desk.call("eve", "POST", f"/instances/{instance['id']}/cancel", {})
        return approved["cancellable_until"][:4], answer.status_code

    assert await cancelling("2999-06-01") == ("2999", 200)
    assert await cancelling("2020-06-01") == ("2020", 409)
    assert await cancelling("2999-06-01", cancellable_until="2021-01-01T00:00:00Z") == ("2021", 409)

    for change in ({"cancel_window": {"field": "days"}}, {"context_schema": None}):
        refused = await desk.call("ada", "PUT", "/request-types/leave", change)
        assert (refused.status_code, "has no date field" in refused.text) == (422, True)
