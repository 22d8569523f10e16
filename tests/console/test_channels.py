"""An admin connects a mailbox by OAuth, limits it and reads its health, with no JSON."""

import pytest
from playwright.async_api import expect

from tests.channels.fakes import Fake, service_account
from tests.channels.mail_server import Server
from tests.console.support import check

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")

EMAIL = "/console/admin/channels/EMAIL"


@pytest.fixture
async def outside():
    server = await Server().listen(needs_login=True)
    with Fake() as tokens:
        yield server, tokens
        tokens.shutdown()
    server.stop()


async def begin(page, provider, server, tokens):
    await page.goto(EMAIL)
    await page.get_by_role("link", name=f"Add {provider}").click()
    await page.get_by_label("Sender", exact=True).fill("HR <hr@acme.example>")
    await page.get_by_text("Connection details").click()
    await page.get_by_label("Host").fill("127.0.0.1")
    await page.get_by_label("Port").fill(str(server.port))
    await page.get_by_label("Security").select_option("none")
    await page.get_by_label("Token service URL").fill(tokens.url)


async def press(page, name):
    async with page.expect_navigation():
        await page.get_by_role("button", name=name, exact=True).click()


async def test_microsoft_365_is_connected_limited_and_shown_to_fail_and_recover(browse, outside):
    server, tokens = outside
    page = await browse("ada")
    await begin(page, "Microsoft 365", server, tokens)
    await page.get_by_label("Directory (tenant) ID").fill("acme.example")
    await page.get_by_label("Application (client) ID").fill("app")
    await page.get_by_label("Client Secret").fill("s3cret")
    await page.get_by_label("Messages a minute").fill("20")
    await check(page, "channel-microsoft")
    await press(page, "Save")
    await expect(page.get_by_text("Sending limits: 20 a minute")).to_be_visible()

    tokens.script["token"] = 401, {"error": "invalid_client"}
    await press(page, "Send")
    await expect(page.get_by_text("Failing", exact=True)).to_be_visible()
    await expect(page.get_by_text("No access token was granted").first).to_be_visible()
    await check(page, "channel-failing")

    tokens.script.clear()
    await press(page, "Send")
    await expect(page.get_by_text("On", exact=True)).to_be_visible()
    assert len(server.received) == 1

    await page.get_by_role("link", name="Microsoft 365", exact=True).click()
    await page.get_by_label("Messages a minute").fill("")
    await press(page, "Save")
    await expect(page.get_by_text("Sending limits")).to_have_count(0)


async def test_a_key_file_is_chosen_and_saved_though_another_tab_added_an_account(browse, outside):
    server, tokens = outside
    page, other = await browse("ada"), await browse("ada")
    await begin(page, "Google Workspace", server, tokens)

    async def save_with(text):
        file = {"name": "key.json", "mimeType": "application/json", "buffer": text.encode()}
        await page.get_by_label("Choose the key file").set_input_files(file)
        await expect(page.get_by_label("Service Account")).to_have_value(text)
        await press(page, "Save")

    await save_with("{}")
    await expect(page.get_by_text("not a service account's JSON key file")).to_be_visible()
    await check(page, "channel-key-file")

    await begin(other, "Gmail", server, tokens)
    for label in ("Client ID", "Client Secret", "Refresh Token"):
        await other.get_by_label(label).fill("given")
    await press(other, "Save")
    await save_with(service_account())
    await press(page, "Send")
    await expect(page.get_by_text("accepted the message")).to_have_count(2)
