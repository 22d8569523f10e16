"""Messages that a provider takes, and reports later as failed for a passing cause."""

import pytest

from ntf.deliveries.tables import deliveries
from tests.channels.fakes import whatsapp_post
from tests.channels.test_reports import call_back
from tests.support.deliveries import emitted, stored, to_the_end
from tests.support.notices import Desk, channels, english
from tests.support.waiting import eventually

THROTTLED, UNPAID, NO_TEMPLATE = 130429, 131042, 132001


class Message:
    """One WhatsApp message to Eve, which Meta has taken."""

    def __init__(self, acme, fake, desk, url, request):
        self.acme, self.fake, self.desk, self.url, self.request = acme, fake, desk, url, request

    async def rows(self):
        return await stored(self.acme.org, channel="WHATSAPP")

    async def report(self, status, code=None):
        """About the latest send, as Meta would."""
        sends = self.fake.bodies("messages")
        echo = sends[-1]["biz_opaque_callback_data"]
        about = {"id": f"wamid.{len(sends)}", "biz_opaque_callback_data": echo}
        post = whatsapp_post(status, **about, errors=[{"code": code}])
        assert (await call_back(self.acme, self.url, *post)).status_code == 200
        await self.desk.relay()

    async def failures(self):
        return await emitted(self.acme.org, "ntf.message.failed")


@pytest.fixture
async def sent(acme, fake):
    await acme.eve.put("/phone/whatsapp", json={"opt_in": True})
    saved = await acme.set_up("WHATSAPP", fake.account("whatsapp"), enabled=True)
    desk = Desk(acme.org, await acme.org.service("payroll"))
    await desk.declare(
        severity="URGENT",
        channels={"supported": ["IN_APP", "WHATSAPP"]},
        templates=english("Payslip", whatsapp={"template": "payslip", "language": "en"}),
    )
    request = await desk.send()
    await to_the_end(acme.org)
    return Message(acme, fake, desk, saved["providers"][0]["callback_url"], request)


async def test_a_late_passing_failure_is_sent_again_under_the_same_id(sent):
    await sent.report("failed", THROTTLED)
    await sent.report("failed", THROTTLED)
    waiting = channels(await sent.desk.history(sent.request["id"]))["WHATSAPP"]
    assert waiting == ("PENDING", "whatsapp_130429")

    await to_the_end(sent.acme.org)
    await sent.report("delivered")
    first, second = sent.fake.bodies("messages")
    assert first == second
    ended = [(row.status, row.attempts, row.progress) for row in await sent.rows()]
    assert ended == [("SENT", 1, "FAILED"), ("SENT", 2, "DELIVERED")]
    assert await sent.failures() == []


@pytest.mark.parametrize(("code", "sends", "failures"), [(THROTTLED, 8, 1), (UNPAID, 10, 0)])
async def test_late_failures_use_up_the_retries_unless_the_account_is_at_fault(
    sent, monkeypatch, code, sends, failures
):
    config = sent.acme.runtime.config.model_copy(update={"notice_retry_seconds": (60,) * 7})
    monkeypatch.setattr(sent.acme.runtime, "config", config)
    for _ in range(9):
        await sent.report("failed", code)
        await to_the_end(sent.acme.org)
    assert (len(sent.fake.bodies("messages")), len(await sent.failures())) == (sends, failures)


async def test_a_late_permanent_failure_is_not_sent_again(sent):
    await sent.report("failed", NO_TEMPLATE)
    assert (len(await sent.rows()), len(await sent.failures())) == (1, 1)


async def test_a_report_that_overtakes_the_record_of_its_send_waits_for_it(sent):
    org = sent.acme.org
    [row] = await sent.rows()

    async def store(**changes):
        async with org.tx() as tx:
            await tx.execute(deliveries.delete().where(deliveries.c.id == row.id))
            await tx.execute(deliveries.insert().values(row._asdict() | changes))

    async def queued_again():
        await org.drain("report")
        return (await sent.rows())[1:]

    await store(status="SENDING", finished_at=None)
    await sent.report("failed", THROTTLED)
    await store()
    [again] = await eventually(queued_again)
    assert (again.status, await sent.failures()) == ("PENDING", [])
