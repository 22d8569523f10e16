import html
import os
import re
from pathlib import Path

import httpx
from axe_playwright_python.base import AXE_SCRIPT

from ntf.sign_in import sessions

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 740}

# Without `preload`, axe fetches nothing; the content security policy would report that.
_AXE = """async () => (await axe.run({preload: false, resultTypes: ["violations"]})).violations
    .map(found => [found.id, found.nodes.map(node => node.html.slice(0, 200))])"""
_SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


async def session_of(org, person):
    async with org.tx() as tx:
        return await sessions.begin(org.runtime, tx, person)


class Surfer(httpx.AsyncClient):
    """A browser without the browser: it keeps cookies, follows redirects and posts forms."""

    def __init__(self, app, base_url="http://127.0.0.1"):
        transport = httpx.ASGITransport(app)
        super().__init__(
            transport=transport, base_url=base_url, follow_redirects=True, trust_env=False
        )

    async def submit(self, action, fields=None, *, on="/console/tasks", **options):
        """Posts to `action` with the CSRF token of the page `on`."""
        token = re.search(r'name="_csrf" value="(\w+)"', (await self.get(on)).text)[1]
        data = {"_csrf": token, "_form": action, **(fields or {})}
        return await self.post(action, data=data, **options)


async def mail_to(stack, address):
    async with httpx.AsyncClient(base_url=stack.mailpit_url, trust_env=False) as mailpit:
        found = await mailpit.get("/api/v1/search", params={"query": f"to:{address}"})
        ids = [message["ID"] for message in found.json()["messages"]]
        return [(await mailpit.get(f"/api/v1/message/{id}")).json() for id in ids]


def text_of(response):
    """What a person reads in the main part of a page."""
    main = re.search(r"<main.*</main>", response.text, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


async def check(page, name):
    """Holds the page to axe's rules, and to fitting a phone without scrolling sideways."""
    await page.wait_for_load_state()
    await page.evaluate(AXE_SCRIPT)
    assert await page.evaluate(_AXE) == [], name
    size = page.viewport_size
    await page.set_viewport_size(PHONE)
    assert await page.evaluate(_SIDEWAYS) <= 0, name
    if folder := os.environ.get("NTF_SCREENSHOTS"):
        for device, viewport in (("desktop", DESKTOP), ("phone", PHONE)):
            await page.set_viewport_size(viewport)
            for scheme in ("dark", "light"):
                await page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
                path = Path(folder) / f"{name}-{device}-{scheme}.png"
                await page.screenshot(path=path, full_page=True, caret="initial")
                if (device, scheme) == ("phone", "dark"):
                    assert await page.evaluate(_AXE) == [], path.name
    await page.set_viewport_size(size)
