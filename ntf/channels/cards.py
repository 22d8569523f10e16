"""A message with fields and actions, as no platform in particular draws it.

Every string is plain text. A provider must keep its platform from reading markup in any of them.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Prompt:
    """The words with which an action asks for its comment."""

    label: str
    cancel: str


@dataclass(frozen=True, slots=True)
class Action:
    """A button. It opens `url` if it has one; otherwise pressing it is a `Click`."""

    key: str
    label: str
    url: str | None = None
    tone: Literal["good", "bad"] | None = None
    prompt: Prompt | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Card:
    title: str
    text: str = ""
    fields: tuple[tuple[str, str], ...] = ()  # Ten at most, each a label and a value.
    note: str = ""  # Under the fields, such as what became of the task.
    actions: tuple[Action, ...] = ()
    ticket: str = ""  # What a click on this card must bring back.


@dataclass(frozen=True, slots=True, repr=False)
class Contact:
    """A person's account on a platform. NTF keeps it while their e-mail address stays the same."""

    workspace: str
    user: str
    conversation: str = ""  # Whatever the provider needs to write to them again.


def cut(text: str, limit: int) -> str:
    """Counts an emoji as two characters, as a platform may."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * limit - 2].decode("utf-16-le", errors="ignore") + "…"
