"""A tenant with Teams turned on. A person's Entra id is their id here."""

import httpx
import pytest

from ntf.channels.providers.teams.provider import TeamsProvider
from ntf.chat.background import Background
from tests.chat.conftest import Chat
from tests.chat.teams.fake import FakeTeams
from tests.support.org import MANAGERS, ROLES


@pytest.fixture(scope="session")
def _teams():
    with FakeTeams() as server:
        yield server
        server.shutdown()


@pytest.fixture
def teams(_teams):
    _teams.reset()
    return _teams


class InTeams(Chat):
    platform: FakeTeams

    def latest(self, person):
        return self.platform.sent_to(person)[-1]

    async def post(self, activity, **signing):
        transport = httpx.ASGITransport(self.org.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            path = f"/v1/ntf/callbacks/{self.org.tenant}/TEAMS/teams"
            return await client.post(path, **self.platform.signed(activity, **signing))

    async def press(self, person, message, label, comment=None):
        """The card or the text that they are answered with."""
        return (await self.call_back(self.platform.press(person, message, label, comment)))["value"]

    async def finish(self):
        await self.org.runtime.resource(Background).finish()
        await self.relay()


@pytest.fixture
async def chat(idle_org, teams, monkeypatch):
    monkeypatch.setattr(TeamsProvider, "deadline_seconds", 120)
    teams.users = {person: idle_org.email(person) for person in (*MANAGERS, *ROLES)}
    return await InTeams.turn_on(idle_org, "TEAMS", teams)
