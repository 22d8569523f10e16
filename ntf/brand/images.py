"""Redraws an uploaded logo. Only its pixels are kept, so nothing else in the file is served."""

from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageOps, ImageStat

from ntf.errors import Invalid
from ntf.phrases import Phrase

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MAX_BYTES = 1024 * 1024
_MAX_PIXELS = 25_000_000
_TOO_MANY_PIXELS = Phrase("is over the limit of 25 megapixels")
_SHOWN = (180, 40)  # The most room that it takes, in CSS pixels.
_DENSITY = 3  # For the screens of phones.
_MARGIN = 12
_PALE = 215  # A mean brightness, out of 255, that would be lost on white.


class Logo(NamedTuple):
    version: str
    width: int  # As it is shown.
    height: int
    png: bytes


def redraw(file: bytes) -> Logo:
    image = _on_its_own_ground(_read(file))
    png = BytesIO()
    image.save(png, "PNG")
    width, height = (max(1, round(side / _DENSITY)) for side in image.size)
    return Logo(sha256(png.getvalue()).hexdigest()[:16], width, height, png.getvalue())


def _read(file: bytes) -> Image.Image:
    if len(file) > _MAX_BYTES:
        raise Invalid.field("logo", "is over the limit of 1 MB. Save a smaller copy of the image")
    try:
        image = Image.open(BytesIO(file), formats=_FORMATS)
        if image.width * image.height > _MAX_PIXELS:
            raise Invalid.field("logo", _TOO_MANY_PIXELS)
        upright = ImageOps.exif_transpose(image)
        if upright.mode == "I;16":  # Converting would clip a 16-bit grey to white.
            upright = upright.point(lambda grey: grey / 257)
        return upright.convert("RGBA")
    except Image.DecompressionBombError:
        raise Invalid.field("logo", _TOO_MANY_PIXELS) from None
    except (OSError, ValueError, SyntaxError):
        raise Invalid.field(
            "logo", "must be a whole PNG, JPEG, GIF or WebP image. Many mail programs show no SVG"
        ) from None


def _on_its_own_ground(image: Image.Image) -> Image.Image:
    """Left transparent, a black logo would vanish on a dark page, and a white one on a light."""
    alpha = image.getchannel("A")
    if (drawn := alpha.getbbox()) is None:
        raise Invalid.field("logo", "is wholly transparent")
    margin = 0 if alpha.getextrema() == (255, 255) else _MARGIN
    is_pale = ImageStat.Stat(image.convert("L"), alpha).mean[0] > _PALE
    image = image.crop(drawn)
    room = [side * _DENSITY - 2 * margin for side in _SHOWN]
    scale = min(most / side for most, side in zip(room, image.size, strict=True))
    width, height = (max(1, round(side * scale)) for side in image.size)
    image = image.resize((width, height), Image.Resampling.LANCZOS)
    size = (width + 2 * margin, height + 2 * margin)
    ground = Image.new("RGB", size, "#1a1c22" if is_pale else "#ffffff")
    ground.paste(image, (margin, margin), image)
    return ground
