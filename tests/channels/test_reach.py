from ntf.channels.accounts import Accounts
from ntf.channels.provider import Channel, Sent
from ntf.channels.reach import reach
from tests.channels.fakes import message


async def test_the_operators_smtp_server_serves_a_tenant_with_none_of_its_own(idle_org):
    async with idle_org.tx() as tx:
        found = await reach(idle_org.runtime, tx, ["eve"], list(Channel))
        (route,) = await idle_org.runtime.resource(Accounts).routes(tx, Channel.EMAIL)

    (address,) = found["eve", Channel.EMAIL].addresses
    assert isinstance(await route.send(message(address=address)), Sent)
    assert found["eve", Channel.SMS].reason == "channel_not_set_up"
