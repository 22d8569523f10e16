"""Max delegates to Pia, Pia to Fay and Fay to Finn, so all three can use his tasks."""

import pytest

from ntf.approvals.tables import delegations
from tests.approvals.test_delegations import LEFT, after_a_change, grant
from tests.support.desk import Desk, ok


@pytest.mark.parametrize(
    ("change", "losers", "words"),
    [
        (("max", "DELETE", None, None), "fay finn pia", "It was revoked"),
        (("ada", "PUT", "/people/max", LEFT), "fay finn pia", "Max is no longer active"),
        (("max", "PUT", None, grant("fay")), "pia", "Someone else"),
        (("max", "PUT", None, grant("pia", -1, 4)), "pia", "less than before"),
        (("max", "PUT", None, grant("pia", -1, 2)), "fay pia", "less than before"),
    ],
)
async def test_whoever_acted_through_the_delegate_is_told_of_what_they_lose(
    idle_org, change, losers, words
):
    desk = await Desk.open(idle_org)
    ok(await desk.call("pia", "POST", "/delegations", grant("fay", -1, 3)))
    ok(await desk.call("fay", "POST", "/delegations", grant("finn", -1, 2)))
    async with idle_org.tx() as tx:
        await tx.execute(delegations.update().values(announced_at=tx.now))

    told, _ = await after_a_change(idle_org, grant("pia"), change)

    assert sorted(told) == losers.split()
    assert all(words in body for body in told.values()), told
