"""Retakes every picture in the docs, from the sample tenant of a throwaway `ntf dev`.

Needs Chromium on the PATH and the tools that `make test` installs:

    .venv/bin/python docs/images/retake.py
"""

import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Browser, Locator, Page, sync_playwright

from cli.dev.folder import read_env

DESKTOP = {"width": 1360, "height": 820}
TALL = DESKTOP | {"height": 2000}  # A part that is taken after scrolling can come out cut off.
PHONE = {"width": 375, "height": 760}


def main() -> None:
    with TemporaryDirectory(prefix="ntf-pictures-") as folder:
        dev = subprocess.Popen([Path(sys.executable).with_name("ntf"), "dev", "--data-dir", folder])
        try:
            while not (variables := read_env(Path(folder))):
                if dev.poll() is not None:
                    sys.exit("`ntf dev` did not start.")
                time.sleep(0.5)
            take_all(variables["NTF_URL"])
        finally:
            dev.terminate()
            dev.wait()


def take_all(url: str) -> None:
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)

        page = inbox_of(browser, url, "max")
        save("inbox", shot(page))
        open_task(page, "Sensor conference")
        save("task", shot(page))

        page.goto("/console/tasks")
        open_task(page, "Supplier audit")
        page.get_by_text("Ask a question").click()
        page.get_by_label("Your question").fill("Can the audit be done in three days?")
        save("question", shot(page.locator("details.card")))

        page.goto("/console/delegations")
        page.get_by_role("button", name="Delegate").click()
        page.get_by_role("combobox", name="Who decides").fill("Ravi")
        page.get_by_role("option", name="Ravi").click()
        page.get_by_label("Last day").fill(str(datetime.now(UTC).date() + timedelta(7)))
        save("delegation", shot(page.get_by_role("dialog")))

        page = inbox_of(browser, url, "max", PHONE)
        open_task(page, "Sensor conference")
        light = shot(page)
        page.emulate_media(color_scheme="dark")
        save("task-on-a-phone", light, shot(page))

        page = inbox_of(browser, url, "fay", TALL)
        open_task(page, "Repairs on site")
        page.get_by_label("Hotel, three nights").fill("7500")
        page.get_by_label("Comment").fill("The limit for a hotel is 2,500 a night.")
        save("cutting-a-line", shot(page.locator("form.decision")))

        page = inbox_of(browser, url, "sam", TALL)
        open_task(page, "Trade fair in Singapore")
        save("branches", shot(page.locator(".card", has_text="Where it stands")))


def inbox_of(browser: Browser, url: str, person: str, size: dict[str, int] = DESKTOP) -> Page:
    page = browser.new_page(base_url=url, viewport=size, locale="en-GB", reduced_motion="reduce")
    page.goto("/console/sign-in?tenant=acme")
    page.get_by_text("Someone else").click()
    page.get_by_label("Person's id").fill(person)
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url("**/console/tasks")
    return page


def open_task(page: Page, title: str) -> None:
    page.get_by_role("link", name=title).click()
    page.wait_for_url("**/console/tasks/*")


def shot(part: Page | Locator) -> Image.Image:
    page = part if isinstance(part, Page) else part.page
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    return Image.open(BytesIO(part.screenshot()))


def save(name: str, *shots: Image.Image) -> None:
    """Side by side, and with a palette, which keeps the file small."""
    width, height = shots[0].size
    sheet = Image.new("RGB", (width * len(shots), height))
    for place, each in enumerate(shots):
        sheet.paste(each, (place * width, 0))
    small = sheet.quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    main()
