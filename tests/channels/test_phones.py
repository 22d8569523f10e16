"""Number verification, WhatsApp consent, and what SMS and WhatsApp may cost."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from ntf.channels.provider import Channel, Permanent, Sent, WhatsAppTemplate
from ntf.channels.sending import send_now
from ntf.channels.tables import phones
from ntf.config import Config
from ntf.runtime import open_runtime
from tests.channels.fakes import NUMBER, message


@pytest.fixture
async def sms(acme, fake):
    await acme.set_up("SMS", fake.account("sns"))


async def ask_for_code(acme, fake):
    assert (await acme.eve.post("/phone/send-code")).status_code == 204
    return fake.bodies("Publish")[-1]["Message"][:6]


async def verify(acme, code):
    return await acme.eve.post("/phone/verify", json={"code": code})


async def codes_were_sent(acme, *ago):
    async with acme.org.tx() as tx:
        await tx.execute(sa.update(phones).values(codes_sent_at=[tx.now - each for each in ago]))


async def test_sms_reaches_a_number_only_while_it_is_the_verified_one(acme, fake, sms):
    assert await acme.reach(Channel.SMS) == "number_not_verified"
    code = await ask_for_code(acme, fake)

    assert (await verify(acme, f" {code[:3]} {code[3:]}")).json()["verified"]
    assert await acme.reach(Channel.SMS) == [NUMBER]
    await acme.change_eve(phone="+919876500000")
    assert await acme.reach(Channel.SMS) == "number_not_verified"
    await acme.change_eve(phone=None)
    assert await acme.reach(Channel.SMS) == "no_address"
    assert (await acme.eve.post("/phone/send-code")).json()["code"] == "no_number"


async def test_five_wrong_guesses_spend_a_code_even_when_made_at_once(acme, fake, sms):
    code = await ask_for_code(acme, fake)
    guesses = await asyncio.gather(*(verify(acme, "1") for _ in range(8)))

    assert sorted(guess.status_code for guess in guesses) == [409] * 3 + [422] * 5
    assert (await verify(acme, code)).json()["code"] == "code_expired"


async def test_a_code_proves_one_number_for_ten_minutes(acme, fake, sms):
    code = await ask_for_code(acme, fake)
    await acme.change_eve(phone="+919876500000")
    assert (await verify(acme, code)).status_code == 422
    await acme.change_eve(phone=NUMBER)
    await codes_were_sent(acme, timedelta(minutes=10))
    assert (await verify(acme, code)).status_code == 409
    await codes_were_sent(acme, timedelta(minutes=9))
    assert (await verify(acme, code)).status_code == 200


async def test_codes_are_rationed(acme, fake, sms):
    await ask_for_code(acme, fake)
    await codes_were_sent(acme, timedelta())
    assert (await acme.eve.post("/phone/send-code")).status_code == 429

    await codes_were_sent(acme, *(timedelta(hours=hours) for hours in (25, 23, 3, 2, 1)))
    await ask_for_code(acme, fake)
    refused = await acme.eve.post("/phone/send-code")
    assert 3000 < int(refused.headers["Retry-After"]) <= 3600


async def test_whatsapp_reaches_only_the_number_that_opted_in(acme, fake):
    await acme.set_up("WHATSAPP", fake.account("whatsapp"))
    assert await acme.reach(Channel.WHATSAPP) == "no_whatsapp_opt_in"
    await acme.eve.put("/phone/whatsapp", json={"opt_in": True})
    assert await acme.reach(Channel.WHATSAPP) == [NUMBER]
    await acme.change_eve(phone="+919876500000")
    assert await acme.reach(Channel.WHATSAPP) == "no_whatsapp_opt_in"
    await acme.change_eve(phone=NUMBER)
    await acme.eve.put("/phone/whatsapp", json={"opt_in": False})
    assert await acme.reach(Channel.WHATSAPP) == "no_whatsapp_opt_in"


async def test_racing_sends_never_pass_the_cap_and_admins_hear_once(acme, fake):
    await acme.set_up("SMS", fake.account("sns"), monthly_cap=7)
    (route,) = await acme.routes(Channel.SMS)
    two_segments = message(tenant=acme.tenant, address=NUMBER, body="₹" * 71)

    answers = await asyncio.gather(*(route.send(two_segments) for _ in range(8)))

    assert answers.count(Permanent("monthly_cap_reached")) == 5
    assert len(fake.bodies("Publish")) == 3
    (month,) = (await acme.ada.get("/channels/usage")).json()["items"]
    assert (month["messages"], month["units"]) == (3, 6)
    assert await acme.events("ntf.channel.cap_reached") == [{"channel": "SMS", "cap": 7}]


def template(acme):
    whatsapp = WhatsAppTemplate("hello_world", "en_US")
    return message(tenant=acme.tenant, address=NUMBER, whatsapp=whatsapp)


async def test_only_what_was_sent_counts_and_the_cap_lifts_next_month(acme, fake):
    await acme.set_up("WHATSAPP", fake.account("whatsapp"), monthly_cap=1)
    await acme.eve.put("/phone/whatsapp", json={"opt_in": True})
    fake.script["messages"] = 500, {}
    await send_now(acme.runtime, Channel.WHATSAPP, template(acme))
    assert await acme.reach(Channel.WHATSAPP) == [NUMBER]

    fake.script.clear()
    await send_now(acme.runtime, Channel.WHATSAPP, template(acme))
    assert await acme.reach(Channel.WHATSAPP) == "monthly_cap_reached"
    assert await acme.reach(Channel.WHATSAPP, datetime.now(UTC) + timedelta(days=31)) == [NUMBER]


async def test_a_tenant_cannot_raise_the_cap_on_the_operators_account(acme, fake):
    await acme.set_up("WHATSAPP", monthly_cap=100)
    defaults = {"providers": [fake.account("whatsapp")], "monthly_caps": {"WHATSAPP": 1}}
    async with open_runtime(Config(**acme.runtime.config.model_dump() | defaults)) as runtime:
        answers = [await send_now(runtime, Channel.WHATSAPP, template(acme)) for _ in range(2)]
    assert [type(answer) for answer in answers] == [Sent, Permanent]
