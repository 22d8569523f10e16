"""From any colour, shades that keep text readable. Pure."""

import colorsys
import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from ntf.phrases import Phrase

Rgb = tuple[int, ...]

DEFAULT = "#3d4fd1"
_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
_LEAST_CONTRAST = 4.5  # WCAG AA, for text of any size.
_TINT = 0.1
_STEPS = 100


class Shades(NamedTuple):
    accent: str  # Links, and the ground of buttons.
    soft: str  # A tint behind what is selected.


class Palette(NamedTuple):
    light: Shades
    dark: Shades


def _colour(typed: str) -> str:
    if not (found := _HEX.fullmatch(typed.strip().lower())):
        raise ValueError(Phrase("must be a colour's code, such as #0b6b5d"))
    return "#" + (found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))


Colour = Annotated[str, AfterValidator(_colour)]


@lru_cache(maxsize=1024)
def palette(colour: str) -> Palette:
    """The grounds are the console's `--surface` and `--sunken`."""
    own = _rgb(colour)
    return Palette(
        light=_shades(own, _rgb("#ffffff"), _rgb("#eeeff3"), towards=0),
        dark=_shades(own, _rgb("#1a1c22"), _rgb("#252831"), towards=1),
    )


def _shades(own: Rgb, surface: Rgb, sunken: Rgb, towards: int) -> Shades:
    """The hue stays. Lightness moves no further than it must, and at worst to black or white."""
    soft = tuple(round(a * _TINT + b * (1 - _TINT)) for a, b in zip(own, surface, strict=True))
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in own))
    for step in range(_STEPS + 1):
        moved = lightness + (towards - lightness) * step / _STEPS
        accent = tuple(round(part * 255) for part in colorsys.hls_to_rgb(hue, moved, saturation))
        if all(_contrast(accent, ground) >= _LEAST_CONTRAST for ground in (soft, sunken)):
            break
    return Shades(f"#{bytes(accent).hex()}", f"#{bytes(soft).hex()}")


def _rgb(colour: str) -> Rgb:
    return tuple(bytes.fromhex(colour[1:]))


def _contrast(one: Rgb, other: Rgb) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Rgb) -> float:
    parts = (part / 255 for part in colour)
    red, green, blue = (p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
