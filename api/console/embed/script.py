"""`/embed/ntf.js`: the elements' code with their styles, icons and words, as one file."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

from fastapi import Request, Response

from api.console.language import LANGUAGES, N_, translations
from api.console.posting.repeats import UNCONFIRMED
from api.console.templating import HERE

_OWN = Path(__file__).parent / "static"
_CODE = ("streams.js", "element.js", "inbox.js", "bell.js")
_CONSOLE_STYLES = ("base", "controls", "parts", "forms", "files", "screens")
# Not in a media query, which takes no variable.
_REM = re.compile(r"@media[^{]*|(-?[\d.]+)rem\b")

# What an element has to say when the server says nothing.
_WORDS = {
    "bell": N_("Notifications"),
    "loading": N_("Loading…"),
    "retry": N_("Try again"),
    "expired": N_("Your sign-in has expired. Sign in again to go on."),
    "unreachable": N_("The approval service cannot be reached, so this may be out of date."),
    "unconfirmed": UNCONFIRMED,
}


def _styles() -> str:
    """Sizes follow `--ntf-size`, since many hosts shrink `rem` to ten pixels."""
    sheets = [*(HERE / "static" / f"{name}.css" for name in _CONSOLE_STYLES), _OWN / "embed.css"]
    text = "".join(sheet.read_text("utf-8") for sheet in sheets).replace(":root", ":host")
    return _REM.sub(lambda m: f"calc({m[1]} * var(--ntf-size, 16px))" if m[1] else m[0], text)


@cache
def _script() -> tuple[str, str]:
    """Its text and ETag. One function holds it all, so it loads as a module or a plain script."""
    words = {
        language: {key: translations(language).gettext(text) for key, text in _WORDS.items()}
        for language in LANGUAGES
    }
    icons = (HERE / "static" / "icons.svg").read_text("utf-8")
    given = {"STYLES": _styles(), "ICONS": icons, "WORDS": words}
    constants = [f"const {name} = {json.dumps(value)};" for name, value in given.items()]
    code = [(_OWN / name).read_text("utf-8") for name in _CODE]
    once = 'if (customElements.get("ntf-inbox")) return;'
    text = "\n".join(["(() => {", '"use strict";', once, *constants, *code, "})();\n"])
    return text, f'"{hashlib.sha256(text.encode()).hexdigest()[:32]}"'


async def serve(request: Request) -> Response:
    """Its address never changes, so a browser asks each time whether its copy is current."""
    text, etag = _script()
    headers = {
        "ETag": etag,
        "Cache-Control": "no-cache",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(text, headers=headers, media_type="text/javascript")
