"""The console on a real port, and a browser to look at it.

`await browse("max")` is a Chromium page signed in as Max, which fails the test on any script
error, policy violation or 500. `await surf("max")` is the same without a browser, and far quicker.
With NTF_SCREENSHOTS set to a folder, `check` also saves each page at both sizes, light and dark.
"""

import asyncio
import shutil
import socket
from contextlib import nullcontext

import pytest
import uvicorn
from playwright.async_api import async_playwright, expect

from tests.console.support import DESKTOP, PHONE, Surfer, session_of
from tests.support.desk import Desk


class _Server(uvicorn.Server):
    capture_signals = staticmethod(nullcontext)


@pytest.fixture(scope="session")
async def site(app):
    """The address of the application that serves `org`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1)
        server = _Server(options)
        serving = asyncio.create_task(server.serve([listener]))
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        await serving


@pytest.fixture(scope="session")
async def chromium():
    # The headless shell does the same for a third of the processor time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed, so the console was not tested in a browser")
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path)
        yield browser
        await browser.close()


@pytest.fixture
async def browse(chromium, site, org):
    contexts, faults = [], []

    def watch(message):
        if "Content Security Policy" in message.text or "status of 500" in message.text:
            faults.append(message.text)

    async def open_page(person=None, *, phone=False, **options):
        device = {"viewport": PHONE if phone else DESKTOP, "has_touch": phone}
        context = await chromium.new_context(base_url=site, **device | options)
        contexts.append(context)
        if person:
            session = await session_of(org, person)
            await context.add_cookies([{"name": "ntf_session", "value": session, "url": site}])
        page = await context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", watch)
        return page

    yield open_page
    for context in contexts:
        await context.close()
    assert not faults


@pytest.fixture
async def desk(org):
    return await Desk.open(org)


@pytest.fixture
def surf(org):
    async def open_client(person=None):
        client = Surfer(org.app)
        if person:
            client.cookies.set("ntf_session", await session_of(org, person), "127.0.0.1")
        return client

    return open_client
