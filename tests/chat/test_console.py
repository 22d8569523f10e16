"""Setting Slack up without seeing the API."""

from tests.console.support import Surfer, session_of, text_of
from tests.support.desk import ok

PAGE = "/console/admin/channels/SLACK"


async def test_the_page_gives_the_manifest_tests_the_app_and_hides_fields(chat):
    ada = Surfer(chat.org.app)
    ada.cookies.set("ntf_session", await session_of(chat.org, "ada"), "127.0.0.1")
    [account] = ok(await chat.call("ada", "GET", "/channels/SLACK"))["providers"]
    manifest = (await ada.get(f"{PAGE}/manifest")).json()
    assert manifest["settings"]["interactivity"]["request_url"] == account["callback_url"]

    assert "accepted the message" in text_of(await ada.submit(f"{PAGE}/test", on=PAGE))
    assert chat.latest("ada")["text"] == "A test from NTF"
    chat.slack.errors["users.lookupByEmail"] = "missing_scope"
    assert "The app lacks a permission" in text_of(await ada.submit(f"{PAGE}/test", on=PAGE))

    for _ in range(2):  # As from two tabs.
        page = await ada.submit(f"{PAGE}/fields/leave", {"show": "false"}, on=PAGE)
    assert "Leave Fields hidden" in text_of(page)
    assert ok(await chat.call("ada", "GET", "/channels/chat-fields")) == {"hidden": ["leave"]}
