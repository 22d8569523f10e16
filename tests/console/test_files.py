import re
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from cli.dev.receipts import pdf_of
from ntf.attachments.rules import MAX_BYTES
from tests.console.support import check, text_of
from tests.support.desk import ok
from tests.support.files import CLAIM, PNG, claim, claim_type, upload

SVG = b"<svg xmlns='http://www.w3.org/2000/svg'><script>localStorage.ran = 1</script></svg>"
NEW = "/console/requests/new/claim"


def file(name, content):
    return {"name": name, "mimeType": "image/png", "buffer": content}


async def test_a_claim_carries_its_receipts_from_a_phone_to_its_approver(browse, desk):
    await claim_type(desk, CLAIM | {"required": ["bill"]})
    page = await browse("eve", phone=True)
    await page.goto(NEW)
    await page.get_by_role("button", name="Add a line").click()
    line = page.locator("[data-rows] > ol > li").last
    await line.get_by_label("What").fill("Taxi")
    await line.get_by_label("Invoice").fill("https://erp.example/7")
    await line.get_by_label("Take a photo").set_input_files(file("<b>taxi.png", PNG))
    others = page.get_by_role("group", name="Others")
    chosen = [file("empty.png", b""), file("logo.png", SVG), file("wrong.png", PNG)]
    await others.get_by_label("Choose a file").set_input_files(chosen)
    await expect(others.locator("[aria-live]")).to_have_text("empty.png: The file is empty.")
    await others.get_by_role("button", name="Remove wrong.png").click()
    await page.get_by_role("button", name="Submit the request").click()

    await expect(page.get_by_role("group", name="Bill")).to_contain_text("Add a file.")
    await expect(page.locator("a.file bdi")).to_have_text(["logo.png", "<b>taxi.png"])
    await check(page, "files-form")
    # The form is submitted while this file is still on its way.
    held = []
    await page.route("**/console/attachments", lambda route: held.append(route), times=1)
    await page.get_by_label("Bill").last.set_input_files(file("hotel.pdf", pdf_of("Hotel")))
    await page.get_by_role("button", name="Submit the request").click()
    await held[0].continue_()
    await expect(page.get_by_text("Your request is submitted.")).to_be_visible()

    theirs = await browse("max")
    await theirs.goto(page.url)
    row = theirs.get_by_role("row", name="Taxi")
    await expect(row.locator("a.file img")).to_have_js_property("naturalWidth", 1)
    await expect(row.get_by_role("link", name="https://erp.example/7")).to_be_visible()
    await check(theirs, "files-request")
    await row.get_by_role("link", name="<b>taxi.png").click()
    await expect(theirs.get_by_role("dialog").get_by_role("img")).to_have_js_property(
        "naturalWidth", 1
    )
    await theirs.keyboard.press("Escape")
    async with theirs.expect_download() as saving:
        await theirs.get_by_role("link", name="logo.png").click()
    assert (await saving.value).suggested_filename == "logo.png"
    assert await theirs.evaluate("localStorage.ran") is None
    async with theirs.expect_response(lambda got: got.headers["content-type"] == "application/pdf"):
        await theirs.get_by_role("link", name="hotel.pdf").click()
    await expect(theirs.get_by_role("dialog").locator("iframe")).to_be_visible()


async def test_an_edit_keeps_one_file_and_shows_what_replaced_another(surf, desk):
    await claim_type(desk)
    api, eve = await desk.api("eve"), await surf("eve")
    old, kept, new = [await upload(api, name=f"{name}.png") for name in ("old", "kept", "new")]
    instance = ok(await claim(desk, bill=old, others=[kept]))
    path = f"/console/requests/{instance['id']}/edit"
    assert "kept.png" in text_of(await eve.get(path))
    page = await eve.submit(path, {"context.bill": ["", new], "context.others[]": ["", kept]})
    assert re.search(r"Bill Before ?: old.png .* Now ?: new.png .* Others kept.png", text_of(page))
    assert (await (await surf("pia")).get(f"/console/attachments/{new}")).status_code == 404


async def test_an_upload_needs_a_session_its_token_and_a_size_within_the_limit(surf):
    eve, path, files = await surf("eve"), "/console/attachments", {"file": ("a.png", PNG)}
    token = re.search(r'name="_csrf" value="(\w+)"', (await eve.get("/console/tasks")).text)[1]
    assert (await (await surf()).post(path, files=files)).status_code == 401
    assert (await eve.post(path, files=files)).status_code == 403
    headers = {"X-CSRF-Token": token, "Content-Length": str(2 * MAX_BYTES), "Accept-Language": "hi"}
    refused = await eve.post(path, files=files, headers=headers)
    assert (refused.status_code, refused.text) == (413, "फ़ाइल 20 MB की सीमा से बड़ी है।")


async def test_an_emails_link_opens_the_files_only_while_its_holder_works_here(surf, desk):
    await claim_type(desk)
    instance = ok(await claim(desk, bill=await upload(await desk.api("eve"))))
    claims = {"tenant": desk.org.tenant, "person": "max", "task": instance["tasks"][0]["id"]}
    token = desk.org.runtime.secrets.sign("decide", claims, datetime.now(UTC) + timedelta(hours=1))
    guest = await surf()
    page = await guest.get(f"/console/decide/{token}")
    link = re.search(r'class="file" href="([^"]+)"', page.text)[1]
    assert (await guest.get(link)).content == PNG
    assert (await guest.post(link, files={"file": ("a", PNG)})).status_code == 401
    ok(await desk.call("ada", "PUT", "/people/max", {"status": "INACTIVE"}))
    assert (await guest.get(link)).status_code == 404
