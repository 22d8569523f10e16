"""Text for people to read: plain English that remembers its template and arguments.

The API, events and logs see only the English. The console translates the template, and shows each
argument by the last word of its name: `person` as a name, `field` as the form's label, and so on.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import ValidatorFunctionWrapHandler, WrapValidator


class Phrase(str):
    """`Phrase("%(person)s is not active", person=id)`. `%(name)r` quotes; phrases nest."""

    template: str
    arguments: Mapping[str, Any]
    private: "Phrase | None"

    def __new__(cls, template: str, /, **arguments: Any) -> "Phrase":
        shown = {name: _in_english(value) for name, value in arguments.items()}
        return _phrase(template % shown if shown else template, template, arguments)

    def __str__(self) -> str:
        return self  # So that `str(error)` is still the phrase that was raised.

    def __reduce__(self) -> tuple[Any, ...]:
        return _phrase, (super().__str__(), self.template, self.arguments, self.private)

    def capitalised(self) -> "Phrase":
        return _phrase(self[:1].upper() + self[1:], self.template, self.arguments, self.private)

    def in_api(self, english: str) -> "Phrase":
        """Programs read `english`, which may name keys and flags. Screens show this phrase."""
        return _phrase(english, self.template, self.arguments, self.private)

    def or_privately(self, fuller: "Phrase") -> "Phrase":
        """Everyone reads this phrase. `fuller` is stored with it, and only `revealed` gives it."""
        return _phrase(self, self.template, self.arguments, fuller)

    def revealed(self) -> "Phrase":
        """For a reader who may see what is private, here and in the phrases within."""
        if self.private:
            return self.private.revealed()
        within = {n: v.revealed() for n, v in self.arguments.items() if isinstance(v, Phrase)}
        if all(value is self.arguments[name] for name, value in within.items()):
            return self
        fuller = Phrase(self.template, **{**self.arguments, **within})
        return fuller.capitalised() if self[:1].isupper() else fuller


def _phrase(
    english: str, template: str, arguments: Mapping[str, Any], private: Phrase | None = None
) -> Phrase:
    phrase = str.__new__(Phrase, english)
    phrase.template, phrase.arguments, phrase.private = template, arguments, private
    return phrase


def _in_english(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M %Z}"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


def joined(separator: str, parts: Iterable[str], kind: str = "part") -> Phrase:
    """`kind` is what each part would be called as an argument."""
    arguments = {f"{number}_{kind}": part for number, part in enumerate(parts)}
    return Phrase(separator.join(f"%({name})s" for name in arguments), **arguments)


def stored(text: str | None) -> dict[str, Any] | None:
    """What to keep beside the English. None where the English is its own template."""
    if isinstance(text, Phrase) and (text != text.template or text.private):
        return _as_json(text)
    return None


def _as_json(phrase: Phrase) -> dict[str, Any]:
    arguments = {
        name: _as_json(value) if isinstance(value, Phrase) else value
        for name, value in phrase.arguments.items()
    }
    private = {"private": _as_json(phrase.private)} if phrase.private else {}
    return {"template": phrase.template, "arguments": arguments, **private}


def restored(english: str, kept: Mapping[str, Any] | None) -> str:
    """The first release stored only the English, which then stands as it is."""
    if not kept:
        return english
    phrase = from_json(kept)
    return _phrase(english, phrase.template, phrase.arguments, phrase.private)


def from_json(kept: Mapping[str, Any]) -> Phrase:
    arguments = {
        name: from_json(value) if isinstance(value, dict) else value
        for name, value in kept["arguments"].items()
    }
    phrase = Phrase(kept["template"], **arguments)
    return phrase.or_privately(from_json(kept["private"])) if "private" in kept else phrase


def _keep(value: object, as_text: ValidatorFunctionWrapHandler) -> object:
    return value if isinstance(value, Phrase) else as_text(value)


# For a model's field. Declared as `str`, it would keep only a phrase's English.
Phrased = Annotated[str, WrapValidator(_keep)]
