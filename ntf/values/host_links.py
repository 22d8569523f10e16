"""Addresses of other applications' pages, with room for a task's or a request's ids. Pure."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, AnyHttpUrl, Field, ValidationError

from ntf.phrases import Phrase
from ntf.values import storable

_OF_REQUEST = ("instance_id", "request_type", "subject")
_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_ESCAPED = re.compile(r"%7B(\w+)%7D", re.IGNORECASE)  # As a browser's address bar copies one.
_SITE = re.compile(r"https?://([^/?#]+)")
_LONGEST_FILLED = 3000  # Slack's limit, and most of a push's payload.


def fill(template: str | None, values: Mapping[str, object]) -> str | None:
    """None if these values cannot make a true address. Other braces stay as they are."""
    if template is None:
        return None
    url = template
    for name in ("task_id", *_OF_REQUEST):
        if f"{{{name}}}" in url:
            value = str(values.get(name) or "")
            # A browser takes these two for steps in the path, however they are escaped.
            if value in ("", ".", ".."):
                return None
            url = url.replace(f"{{{name}}}", quote(value, safe=""))
    return url if len(url) <= _LONGEST_FILLED else None


def _template(allowed: tuple[str, ...], typed: str) -> str:
    template = _ESCAPED.sub(r"{\1}", storable(typed).strip())
    site = _SITE.match(template)
    if site and re.search("[{}@]", site[1]):
        raise ValueError(Phrase("must name its site in full, with no placeholder or password"))
    filled = _PLACEHOLDER.sub("x", template)
    if not (site and _is_url(filled)):
        raise ValueError(
            Phrase("must be a whole address without spaces, such as https://hr.example.com/inbox")
        )
    used = _PLACEHOLDER.findall(template)
    if re.search("[{}]", filled) or not {*used} <= {*allowed}:
        if not allowed:
            raise ValueError(Phrase("takes no placeholders"))
        listed = ", ".join(f"{{{name}}}" for name in allowed)
        raise ValueError(Phrase("takes only these placeholders: %(names)s", names=listed))
    return template


def _is_url(text: str) -> bool:
    try:
        AnyHttpUrl(text)
    except ValidationError:
        return False
    # The parser mends these, and mail programs would end the link at them.
    return text.isprintable() and not re.search(r'[ \\<>"]', text)


_Typed = Annotated[str, Field(max_length=500)]
InboxLink = Annotated[_Typed, AfterValidator(partial(_template, ()))]
RequestLink = Annotated[_Typed, AfterValidator(partial(_template, _OF_REQUEST))]
TaskLink = Annotated[_Typed, AfterValidator(partial(_template, ("task_id", *_OF_REQUEST)))]
