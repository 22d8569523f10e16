"""The Jinja environment, and the addresses of static files."""

import hashlib
from functools import cache, partial
from pathlib import Path

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    pass_context,
)
from jinja2.runtime import Context

from api.console.language import translations
from ntf.channels import registry
from ntf.phrases import Phrase

HERE = Path(__file__).parent
STATIC_FOLDERS = (HERE / "static", HERE / "admin" / "static")


@cache
def _static_version() -> str:
    files = sorted(file for folder in STATIC_FOLDERS for file in folder.glob("*.*"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def static(name: str) -> str:
    """The address changes with the files, so browsers may keep them for good."""
    return f"/console/static/{name}?v={_static_version()}"


@pass_context
def _in_the_readers_words(context: Context, value: object) -> object:
    """Applied to all that a template prints, so that no page has to remember to translate."""
    visit = context.get("visit")
    return visit.translate(value) if visit and isinstance(value, Phrase) else value


class _Labels(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return name  # History outlives the package that brought a channel.


def _channel_labels(language: str, **more: str) -> _Labels:
    gettext = translations(language).gettext
    return _Labels({name: gettext(own.label) for name, own in registry.channels().items()}, **more)


@cache
def environment(language: str) -> Environment:
    admin = PrefixLoader({"admin": FileSystemLoader(HERE / "admin" / "templates")})
    jinja = Environment(
        loader=ChoiceLoader([FileSystemLoader(HERE / "templates"), admin]),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        finalize=_in_the_readers_words,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.install_gettext_translations(translations(language), newstyle=True)  # type: ignore[attr-defined]
    jinja.globals["static"] = static
    jinja.globals["channel_labels"] = partial(_channel_labels, language)
    jinja.globals["chat_channels"] = registry.chat_providers
    return jinja
