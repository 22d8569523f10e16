"""A made-up platform as unlike Slack as the protocol allows.

It cannot look people up, its cards have their own box for a comment, and its answer to a click
carries the new card.
"""

import json

import httpx
import pytest

from ntf.channels.cards import Contact
from ntf.channels.chat import ChatProvider, Click
from ntf.channels.provider import Channel, ForgedCallback, Permanent, ProviderSettings, Sent
from ntf.notices.types import catalog
from tests.channels.conftest import install  # noqa: F401
from tests.support.desk import ok

BOARD = {}


class Board(ChatProvider[ProviderSettings]):
    channel, label, settings_model = Channel("BOARD"), "Notice board", ProviderSettings
    deadline_seconds, setup_steps = 120, ["Hang it up."]

    @classmethod
    def manifest(cls, callback_url, settings):
        return None

    async def post(self, card, address, contacts):
        if not contacts:
            return Permanent("board_not_installed")
        return await self.update(f"{contacts[0].conversation}/{len(BOARD)}", card)

    async def update(self, reference, card):
        BOARD[reference] = card
        return Sent(reference)

    async def verify(self, callback):
        if callback.headers.get("x-pin") != "1234":
            raise ForgedCallback

    async def introduce(self, callback):
        return json.loads(callback.body)["email"], Contact("hall", "m-1", "corner")

    @classmethod
    def read(cls, callback):
        given = json.loads(callback.body)
        return Click(workspace="hall", user="m-1", **given) if "action" in given else None

    @classmethod
    def response(cls, callback, reply):
        return {"said": reply and reply.text, "card": reply and reply.card and reply.card.note}

    async def tell(self, click, text):
        raise AssertionError("the answer has said it")


@pytest.fixture
def board(install):  # noqa: F811
    install(board=Board)
    catalog.shipped_types.cache_clear()
    yield
    catalog.shipped_types.cache_clear()


async def test_one_class_is_enough_to_decide_there(board, chat):
    change = {"BOARD": {"providers": [{"provider": "board"}], "enabled": True}}
    ok(await chat.call("ada", "PUT", "/channels", change | {"SLACK": {"enabled": False}}))
    url = f"http://127.0.0.1/v1/ntf/callbacks/{chat.org.tenant}/BOARD/board"
    platform = httpx.AsyncClient(transport=httpx.ASGITransport(chat.org.app))

    async def call_back(pin="1234", **body):
        return await platform.post(url, json=body, headers={"X-Pin": pin})

    assert (await call_back("0000", email=chat.org.email("dana"))).status_code == 403
    ok(await call_back(email=chat.org.email("max").upper()))
    instance = await chat.asked()
    click = {"action": "reject", "ticket": BOARD["corner/0"].ticket, "reference": "corner/0"}
    assert ok(await call_back(**click, comment=""))["said"].startswith("Write a comment")
    assert ok(await call_back(**click, comment="No"))["card"].startswith("You rejected this")
    await chat.relay()

    assert await chat.decisions(instance) == [("REJECTED", "max", "BOARD", "No")]
    assert [action.key for action in BOARD["corner/0"].actions] == ["open"]
