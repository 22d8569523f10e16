"""A tenant's name, logo and colour."""

import re
from email import message_from_bytes, policy
from io import BytesIO
from itertools import product

import pytest
from PIL import Image

from ntf.brand.colours import DEFAULT, palette
from ntf.brand.images import redraw
from ntf.channels.providers.mime import Composer
from ntf.errors import Invalid
from ntf.tenant_settings import TenantSettings
from tests.console.support import Surfer, session_of, text_of
from tests.support.deliveries import to_the_end
from tests.support.desk import ok
from tests.support.sending import Scripted, declare, plan, use_providers

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def saved(image, format="PNG", **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


RED = saved(Image.new("RGB", (300, 100), "red"))


def contrast(*colours):
    def luminance(colour):
        parts = [part / 255 for part in bytes.fromhex(colour[1:])]
        linear = [p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


def test_text_is_readable_on_any_colour_in_light_and_dark():
    # The console's grounds, the last also being the text of a button; and its lesser text.
    light = ("#f6f6f8", "#eeeff3", "#ffffff"), "#5b6070"
    dark = ("#1a1c22", "#252831", "#111216"), "#a2a7b6"
    for parts in product(range(0, 256, 51), repeat=3):
        schemes = zip(palette(f"#{bytes(parts).hex()}"), (light, dark), strict=True)
        for (accent, soft), (grounds, muted) in schemes:
            pairs = [(muted, soft), *((accent, ground) for ground in (*grounds, soft))]
            assert min(contrast(*pair) for pair in pairs) >= 4.5, parts


def test_a_colour_that_is_readable_is_kept_exactly():
    assert (palette(DEFAULT).light.accent, palette("#ffd400").dark.accent) == (DEFAULT, "#ffd400")


def test_a_colour_is_a_code_and_nothing_more():
    assert TenantSettings.parse({"brand.colour": " FA0"}).brand_colour == "#ffaa00"
    with pytest.raises(Invalid, match="colour's code"):
        TenantSettings.parse({"brand.colour": "#fff;background:red"})


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (SVG, "SVG"),
        (b"", "whole PNG"),
        (RED[:-60], "whole PNG"),
        (saved(Image.new("1", (5001, 5000))), "25 megapixels"),
        (saved(Image.new("RGBA", (9, 9))), "transparent"),
    ],
    ids=["svg", "empty", "cut short", "huge", "blank"],
)
def test_a_file_that_would_show_nothing_is_refused(file, cause):
    with pytest.raises(Invalid, match=cause):
        redraw(file)


@pytest.mark.parametrize(("ink", "ground"), [("black", (255, 255, 255)), ("white", (26, 28, 34))])
def test_a_transparent_logo_gets_a_ground_that_it_shows_on(ink, ground):
    image = Image.new("RGBA", (400, 400))
    image.paste(ink, (100, 150, 300, 250))
    logo = redraw(saved(image, "WEBP", lossless=True))
    assert (logo.width, logo.height) == (72, 40)
    assert Image.open(BytesIO(logo.png)).getpixel((0, 0)) == ground


def test_a_photograph_is_turned_as_its_camera_says():
    exif = Image.Exif()
    exif[0x0112] = 6
    logo = redraw(saved(Image.new("CMYK", (200, 100)), "JPEG", exif=exif))
    assert (logo.width, logo.height) == (20, 40)


def test_a_grey_of_16_bits_keeps_its_shade():
    logo = redraw(saved(Image.new("I;16", (90, 30), 78 * 257)))
    assert Image.open(BytesIO(logo.png)).getpixel((50, 50)) == (78, 78, 78)


async def test_the_console_takes_a_logo_at_the_limit_and_refuses_more_beside_its_field(idle_org):
    ada, page = Surfer(idle_org.app), "/console/admin/settings/brand"
    ada.cookies.set("ntf_session", await session_of(idle_org, "ada"))

    async def upload(size):
        files = {"logo": ("logo.png", RED.ljust(size, b"\0"))}
        return await ada.submit(f"{page}/logo", on=page, files=files)

    refused = await upload(2**20 + 1)
    assert refused.status_code == 422
    assert re.search("Image file.*over the limit of 1 MB.*Upload the logo", text_of(refused))
    assert "/console/brand/logos/" in (await upload(2**20)).text


@pytest.fixture
async def ada(idle_org):
    ada = await idle_org.person("ada")
    brand = {"name": "Tom & <Jerry>", "colour": "#ffd400"}
    ok(await ada.patch("/settings", json={"brand": brand}))
    ok(await ada.put("/settings/logo", content=RED + SVG))
    return ada


async def test_the_sign_in_page_has_the_brand_and_serves_only_pixels(idle_org, ada):
    guest, address = Surfer(idle_org.app), f"/console/sign-in?tenant={idle_org.tenant}"
    page = (await guest.get(address)).text
    assert "Sign in to Tom &amp; &lt;Jerry&gt;" in page
    sheet = await guest.get(re.search('/console/brand/colours/[^"]+', page)[0])
    assert f"light-dark({palette('#ffd400').light.accent}, #ffd400)" in sheet.text
    logo = await guest.get(re.search('/console/brand/logos/[^"]+', page)[0])
    assert (logo.headers["content-type"], logo.content) == ("image/png", redraw(RED).png)
    assert logo.headers["x-content-type-options"] == "nosniff"

    assert (await ada.put("/settings/logo", content=SVG)).status_code == 422
    assert (await ada.get("/settings/logo")).content == logo.content
    ok(await ada.delete("/settings/logo"))
    ok(await ada.patch("/settings", json={"brand": {"name": None, "colour": None}}))
    assert not re.search("/console/brand/|Jerry", (await guest.get(address)).text)


async def test_an_email_carries_its_logo(idle_org, ada, monkeypatch):
    use_providers(monkeypatch, idle_org, provider := Scripted())
    await declare(idle_org)
    await plan(idle_org, content={"link": "https://hr.test/"})
    await to_the_end(idle_org)
    raw = Composer("hr@acme.example").compose(provider.messages[0], "eve@acme.example")

    mail = message_from_bytes(raw, policy=policy.default)
    html, logo = mail.get_body(["related"]).iter_parts()
    assert f'src="cid:{logo["Content-ID"].strip("<>")}"' in html.get_content()
    assert logo.get_content() == redraw(RED).png
    assert f"background:{palette('#ffd400').light.accent};color:#fff" in html.get_content()
    assert "Tom &amp; &lt;Jerry&gt;" in html.get_content()
    assert "Sent by Tom & <Jerry>." in mail.get_body(["plain"]).get_content()
