"""A phrase in the reader's words: translated, with labels and names in place of keys and ids."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from api.console.language import Formats, choose_locale, translations
from api.console.wording.labels import CODES
from ntf.db import Tx
from ntf.directory import names
from ntf.phrases import Phrase

Labeller = Callable[[str], str]

# Arguments that hold another message, which may be a plain sentence.
_MESSAGES = ("problem", "part")
_LONGEST_QUOTE = 100
_QUOTED = re.compile(r"`([^`]*)`")


class _Quotable(str):
    def __repr__(self) -> str:
        return f"“{self[:_LONGEST_QUOTE]}…”" if len(self) > _LONGEST_QUOTE else f"“{self}”"


@dataclass(frozen=True)
class Words:
    formats: Formats
    # For kinds of argument that only the page can put into words, such as `person` or `condition`.
    labellers: Mapping[str, Labeller] = field(default_factory=dict)

    def with_labels(self, **labellers: Labeller) -> "Words":
        return replace(self, labellers={**self.labellers, **labellers})

    def say(self, text: str) -> str:
        """Text that no bundle has stays as it is."""
        if not isinstance(text, Phrase):
            return text and self._template(text)
        shown = {name: self._argument(_kind(name), v) for name, v in text.arguments.items()}
        said = self._template(text.template)
        said = said % {name: _Quotable(value) for name, value in shown.items()} if shown else said
        # The English may have been given its capital after the template was filled in.
        opens = text[:1].isupper() and text.template[:1] in ("%", text[0].lower())
        return capitalised(said) if opens else said

    def knows(self, kind: str, code: str) -> bool:
        return code in CODES[kind]

    def code(self, kind: str, code: str) -> str:
        """A code that has no label is at least written as words."""
        if label := CODES[kind].get(code) or CODES[kind].get(code.lower()):
            return self._template(label)
        return capitalised(code.rpartition(".")[2].replace("_", " "))

    def _template(self, english: str) -> str:
        return _QUOTED.sub(r"“\1”", translations(self.formats.locale.language).gettext(english))

    def _argument(self, kind: str, value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(self._argument(kind, item) for item in value)
        if isinstance(value, Phrase) or (isinstance(value, str) and kind in _MESSAGES):
            return self.say(value)
        if isinstance(value, datetime):
            return self.formats.moment(value)
        if isinstance(value, date):
            return self.formats.day(value)
        if isinstance(value, int | float):
            return self.formats.number(value)
        if kind in self.labellers:
            return self.labellers[kind](str(value))
        text = str(value).encode(errors="replace").decode()  # It may be what was refused.
        return self.code(kind, text) if kind in CODES else text


async def said_to(tx: Tx, person: str, text: str) -> str:
    """For someone who is not looking at a page, as in chat."""
    profile = await names.profile_of(tx, person)
    zone = ZoneInfo(profile.timezone or tx.settings.timezone)
    formats = Formats(choose_locale(profile.locale, ""), zone, tx.now, tx.settings.currency)
    known = await names.names_of(tx, set(arguments_of(text, "person")))
    return Words(formats, {"person": lambda id: known.get(id, id)}).say(text)


def arguments_of(text: object, kind: str) -> Iterator[str]:
    """Every argument of one kind or name, in this phrase and those within it."""
    for name, value in text.arguments.items() if isinstance(text, Phrase) else ():
        if isinstance(value, Phrase):
            yield from arguments_of(value, kind)
        elif kind in (name, _kind(name)):
            yield from map(str, value if isinstance(value, list | tuple) else [value])


def capitalised(text: str) -> str:
    """A translation may begin with an example such as an address, which must stay as it is."""
    is_word = text.partition(" ")[0].rstrip(",:;").isalpha()
    return text[:1].upper() + text[1:] if is_word else text


def _kind(name: str) -> str:
    return name.rpartition("_")[2]
