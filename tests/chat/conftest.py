"""A tenant with Slack turned on, whose outbox and deliveries the test moves."""

import httpx
import pytest

from ntf.channels.providers.slack import SlackProvider
from ntf.chat.background import Background
from ntf.chat.messages import CHECK
from ntf.chat.tables import chat_messages
from ntf.db.base import tenants
from ntf.outbox.tables import outbox
from tests.chat.fake_slack import FakeSlack, signed
from tests.support.deliveries import one_round
from tests.support.desk import Desk, ok
from tests.support.org import MANAGERS, ROLES

RELAYED = ("event", "notification", "delegation", "delegation_reach", "contact", CHECK)


@pytest.fixture(scope="session")
def _slack():
    with FakeSlack() as server:
        yield server
        server.shutdown()


@pytest.fixture
def slack(_slack):
    _slack.reset()
    return _slack


@pytest.fixture(autouse=True)
def deadline(monkeypatch):
    """So long that a busy machine does not miss it, unless the test shortens it."""
    monkeypatch.setattr(SlackProvider, "deadline_seconds", 120)
    return lambda seconds: monkeypatch.setattr(SlackProvider, "deadline_seconds", seconds)


class Chat(Desk):
    """What is the same on every platform."""

    @classmethod
    async def turn_on(cls, org, channel, platform):
        chat = cls(org, await org.service())
        chat.platform = platform
        settings = {"quiet_hours": None, "currency": "INR", "channels.enabled": ["IN_APP"]}
        async with org.tx() as tx:
            await tx.execute(tenants.update().values(settings=settings))
        setup = {"providers": [platform.account()], "enabled": True}
        ok(await chat.call("ada", "PUT", f"/channels/{channel}", setup))
        ok(await chat.module.put("/request-types/leave", json={}))
        return chat

    async def relay(self):
        """Until no message is being changed, and no check is due."""
        for _ in range(2):
            await self.org.drain(*RELAYED)
            await self.org.runtime.resource(Background).finish()

    async def settle(self):
        await self.relay()
        self.platform.skipped += 1
        if await one_round(self.org, skip_waits=True):
            await self.relay()

    async def skip_holds(self):
        async with self.org.tx() as tx:
            await tx.execute(chat_messages.update().values(held_until=None))
            await tx.execute(outbox.update().filter_by(kind=CHECK).values(available_at=tx.now))

    async def asked(self, **fields):
        """A request, once its approver has been told."""
        instance = await self.start(**fields)
        await self.settle()
        return instance

    async def call_back(self, body):
        """The body of the answer, once all that follows from it has happened."""
        self.platform.skipped += 1
        answer = ok(await self.post(body))
        await self.org.runtime.resource(Background).finish()
        await self.relay()
        return answer

    async def decisions(self, instance):
        entries = (await self.get(instance))["timeline"]
        return [(e["kind"], e["actor"], e["source"], e["comment"]) for e in entries if e["source"]]


class InSlack(Chat):
    """A person's id in Slack is their id here, in capitals."""

    @property
    def slack(self):
        return self.platform

    def latest(self, person):
        return self.slack.sent_to(person.upper())[-1]

    def now(self, message):
        return next(one for one in self.slack.messages if one["ts"] == message["ts"])

    async def post(self, body, **signing):
        transport = httpx.ASGITransport(self.org.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            path = f"/v1/ntf/callbacks/{self.org.tenant}/SLACK/slack"
            return await client.post(path, **signed(body, **signing))

    async def press(self, person, message, label):
        return await self.call_back(self.slack.press(person.upper(), message, label))


@pytest.fixture
async def chat(idle_org, slack):
    slack.members = {idle_org.email(person): person.upper() for person in (*MANAGERS, *ROLES)}
    return await InSlack.turn_on(idle_org, "SLACK", slack)
