"""Turning a user's texts into what a person's record takes, or into values that must wait."""

from dataclasses import dataclass, field
from typing import Any

from ntf.db import Tx
from ntf.directory.fields.attributes import MAX_TEXT, Fields
from ntf.directory.models import PersonChange
from ntf.directory.scim import lines, pending
from ntf.directory.scim.mapping import ATTRIBUTE, MANAGER, Texts, value_of
from ntf.directory.scim.pending import PendingValue, Reason
from ntf.errors import Invalid
from ntf.phrases import Phrase

# Directories are full of numbers with no country code, which must not keep a person out, or in.
_DISPENSABLE = ("phone", "timezone", "locale")


@dataclass
class Reading:
    """`given` is as `PersonChange` takes it. What is in `waiting` stays as it was."""

    person: str
    given: dict[str, Any] = field(default_factory=dict)
    waiting: list[PendingValue] = field(default_factory=list)

    def give(self, name: str, value: object) -> None:
        if name.startswith(ATTRIBUTE):
            self.given.setdefault("attributes", {})[name.removeprefix(ATTRIBUTE)] = value
        else:
            self.given[name] = value

    def hold(self, name: str, text: str, reason: Reason) -> None:
        self.waiting.append(
            PendingValue(person_id=self.person, field=name, value=text, reason=reason)
        )


async def read_texts(tx: Tx, person: str, texts: Texts, fields: Fields) -> Reading:
    reading = Reading(person)
    for name, text in texts.items():
        declared = fields.get(name.removeprefix(ATTRIBUTE)) if name.startswith(ATTRIBUTE) else None
        if text is None:
            reading.give(name, None)
        elif len(text) > MAX_TEXT and name != "email":
            problem = Phrase("is over the limit of %(most)s characters", most=MAX_TEXT)
            raise Invalid.field(name, problem)
        elif name == MANAGER or (declared and declared.type == "PERSON"):
            await _read_person(tx, reading, name, text)
        elif name in _DISPENSABLE and not _is_readable(name, text):
            reading.hold(name, text, "UNREADABLE")
        else:
            try:
                reading.give(name, value_of(declared.type, text) if declared else text)
            except ValueError as error:
                raise Invalid.field(name, str(error)) from None
    return reading


async def _read_person(tx: Tx, reading: Reading, name: str, text: str) -> None:
    found = await pending.whom(tx, text)
    if len(found) != 1:
        return reading.hold(name, text, "SEVERAL" if found else "NOBODY")
    meant = found.pop()
    loop = await lines.loop_through(tx, reading.person, meant) if name == MANAGER else []
    if loop and await lines.older_in(tx, loop):
        return reading.hold(name, text, "LOOP")
    # Any other loop is refused when the person is saved.
    return reading.give(name, meant)


def _is_readable(name: str, text: str) -> bool:
    try:
        PersonChange.parse({name: text})
    except Invalid:
        return False
    return True
