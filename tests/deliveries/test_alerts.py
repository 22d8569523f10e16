"""From a failed delivery, through the shipped subscriptions, to the people who must know."""

import pytest

from ntf.channels.provider import Permanent
from tests.support.deliveries import stored, to_the_end
from tests.support.receiver import Receiver
from tests.support.sending import plan
from tests.support.webhooks import publish, subscribe


async def alerted(org, type):
    """Who has been told in-app, once every alert has run its course too."""
    for _ in range(3):
        await org.drain("event", "notification")
        await to_the_end(org)
    return sorted(row.person_id for row in await stored(org, type=type, channel="IN_APP"))


@pytest.mark.parametrize(("required", "told"), [(True, ["ada", "omar"]), (False, [])])
async def test_admins_hear_once_of_a_required_message_though_their_email_fails_too(
    acme, provider, required, told
):
    provider.answers = [Permanent("smtp_550")]
    await plan(acme, content={"required": required})
    assert await alerted(acme, "ntf.message_failed") == told


async def test_owners_hear_once_of_many_dead_letters(acme, provider):
    async with Receiver.running() as receiver:
        receiver.status = 500
        await subscribe(acme, receiver.url)
        await publish(acme, 5)
        assert await alerted(acme, "ntf.webhook_failed") == ["omar"]
