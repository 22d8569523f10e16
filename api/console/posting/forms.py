"""A posted form: what was typed, and what was wrong with it."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.datastructures import FormData, UploadFile

from api.console.posting import merging
from api.console.posting.field_errors import FieldErrors, by_field
from api.console.posting.merging import ROW_NUMBER, Difference, Value
from api.console.wording.words import Words, capitalised
from ntf.errors import Invalid, NtfError, Unauthenticated
from ntf.forms.keys import key_from
from ntf.mistakes import KEY_PATTERN
from ntf.values import MAX_DATA_DEPTH

M = TypeVar("M", bound=BaseModel)

_FIELDS = TypeAdapter(dict[str, Value])


class Form:
    """A field named `a.b` nests, `a[]` is a list, and `_a` is the page's own, not the model's."""

    def __init__(self, posted: FormData | None = None) -> None:
        self._posted = posted or FormData()
        self.errors: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self.refusal: NtfError | None = None
        self.differences: list[Difference] = []
        self.saved = False  # Some change that it asked for has been made.

    def __contains__(self, name: str) -> bool:
        return name in self._posted

    def all(self, name: str) -> list[str]:
        # Browsers send every line break as CRLF, which would count twice against a limit.
        texts = (value for value in self._posted.getlist(name) if isinstance(value, str))
        return [text.replace("\r\n", "\n") for text in texts]

    def get(self, name: str) -> str:
        """The last value, so that a ticked box overrides the hidden `false` before it."""
        return (self.all(name) or [""])[-1].strip()

    def texts(self) -> list[str]:
        return [value for _, value in self._posted.multi_items() if isinstance(value, str)]

    @property
    def key(self) -> str | None:
        """New each time a form is drawn, so that a command posted twice is applied once."""
        return self.get("_key") or None

    def as_key(self, name: str) -> str | None:
        """`pay_roll` for "Pay roll". What makes no key is returned as typed, to be refused."""
        typed = self.get(name)
        is_key = re.fullmatch(KEY_PATTERN, typed)
        if is_key or not re.search("[A-Za-z]", typed):
            return typed or None
        return key_from(typed, (), "key")

    @property
    def unconfirmed(self) -> bool:
        """Whether nobody can tell if it was saved. Drawn again, it keeps its key."""
        return bool(self.refusal and self.refusal.status >= 500)

    def digest(self) -> str:
        """Of all that was posted; a file counts by its name and size."""
        posted = [
            (name, value if isinstance(value, str) else (value.filename, value.size))
            for name, value in self._posted.multi_items()
        ]
        return hashlib.sha256(json.dumps(posted).encode()).hexdigest()

    def file(self, name: str) -> UploadFile:
        found = self._posted.get(name)
        if not isinstance(found, UploadFile) or not found.filename:
            raise Invalid.field(name, "choose a file")
        return found

    def data(self) -> dict[str, Any]:
        """The fields as nested values. One left empty is left out."""
        found: dict[str, Any] = {}
        for name in self._posted:
            value = list(filter(None, self.all(name))) if name.endswith("[]") else self.get(name)
            if name.startswith("_") or value == "":
                continue
            *parents, leaf = name.removesuffix("[]").split(".", MAX_DATA_DEPTH)
            level = found
            for parent in parents:
                level = level.setdefault(parent, {})
                if not isinstance(level, dict):
                    raise Invalid.field(parent, "is given both whole and in parts")
            level[leaf] = value
        return found

    def parse(self, model: type[M], **overrides: Any) -> M:
        try:
            return model.model_validate(self.data() | overrides)
        except ValidationError as error:
            raise Invalid.from_pydantic(error.errors()) from None

    @property
    def was(self) -> dict[str, Value]:
        """What the fields of an edit form held when it was first drawn."""
        try:
            return _FIELDS.validate_json(self.get("_was") or "{}")
        except ValidationError:
            raise Invalid("This form is damaged. Reload its page and try again.") from None

    def _typed(self) -> dict[str, Value]:
        """The fields of `was` as they were posted, with any rows that were added."""
        was = self.was
        lists = {merging.list_of(name) for name in was} - {None}
        kept = {name: value for name, value in was.items() if merging.list_of(name) is None}
        presets = set(self.all("_preset"))
        return kept | {
            name: self.all(name) if name.endswith("[]") else self.get(name)
            for name in self._posted
            if name in was or merging.list_of(name) in lists
            if was.get(name) or f"{name}={self.get(name)}" not in presets
        }

    def unsaved(self) -> list[str]:
        """What was typed over the stored values, for a page that has no form left to hold it."""
        with suppress(Invalid):
            was = self.was
            changed = (name for name in merging.differing(was, self._typed()) if name in was)
            return [text for name in changed if (text := self.get(name))]
        return []

    def catch_up(self, initial: Mapping[str, Any]) -> list[Difference]:
        """What changed since the form was drawn. Fields that were left alone take the change."""
        was = self.was
        now = merging.fields_in(initial, was)
        taken, self.differences = merging.merge(was, self._typed(), now)
        if self.differences:
            self.replace(taken | {"_was": json.dumps(now)})
        return self.differences

    def replace(self, fields: Mapping[str, Value]) -> None:
        items = [item for item in self._posted.multi_items() if item[0] not in fields]
        for name, value in fields.items():
            items += [(name, text) for text in ([value] if isinstance(value, str) else value)]
        self._posted = FormData(items)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Ends the block at a refusal and keeps it, for the page to show with what was typed."""
        try:
            yield
        except Unauthenticated:
            raise
        except NtfError as error:
            self.refusal = error
            for field, message in by_field(error):
                self.errors.setdefault(field, message)


class Change(NamedTuple):
    """A difference in the form's own words."""

    label: str
    was: str
    now: str
    contested: bool


class FormView:
    """One <form> of a page. Only the one that was posted shows typed values and errors."""

    def __init__(
        self, number: int, posted: Form | None, initial: Mapping[str, Any], words: Words
    ) -> None:
        again = posted and posted.unconfirmed and not posted.saved and posted.key
        self.key = again or secrets.token_urlsafe(12)
        self.edits = False
        self._number = number
        self._posted = posted
        self._initial = initial
        self._words = words
        self._drawn: dict[str, None] = {}
        self._labels = posted.labels if posted else {}
        self._errors = FieldErrors(posted.errors if posted else {}, self._labels, words)
        self._options: dict[str, dict[str, str]] = {}

    def as_editor(self) -> Self:
        self.edits = True
        return self

    def id(self, name: str) -> str:
        return f"f{self._number}-" + "".join(c if c.isalnum() else f"-{ord(c):x}" for c in name)

    def value(self, name: str) -> str:
        self._drawn[name] = None
        if self._posted and name in self._posted:
            return (self._posted.all(name) or [""])[-1]
        return str(merging.value_of(self._initial, name))

    def values(self, name: str) -> list[str]:
        self._drawn[name] = None
        if self._posted and name in self._posted:
            return self._posted.all(name)
        return list(merging.value_of(self._initial, name))

    def is_unset(self, name: str) -> bool:
        return not merging.value_of(self._initial, name)

    def was_typed(self, name: str) -> bool:
        return bool(self._posted and self._posted.get(name))

    def describe(self, name: str, label: str, options: Iterable[tuple[Any, str]] = ()) -> str:
        """Notes what a field and its values are called. The first row of a list speaks for all."""
        name = ROW_NUMBER.sub(".*", name)
        self._labels.setdefault(name, label)
        self._options.setdefault(name, {}).update((str(value), text) for value, text in options)
        return ""

    def watch(self, name: str, label: str) -> str:
        """For a stored value that has no field, but whose change makes a save stale."""
        self._drawn[name] = None
        return self.describe(name, label)

    def was(self) -> str:
        """For `Form.was`. It stays through mistakes and previews. Ask after drawing the fields."""
        kept = self._posted.get("_was") if self._posted else ""
        return kept or json.dumps(merging.fields_in(self._initial, self._drawn), ensure_ascii=False)

    def changes(self) -> list[Change]:
        """What someone else changed, if that is why the form was refused."""
        return [self._change(found) for found in self._posted.differences] if self._posted else []

    def _change(self, found: Difference) -> Change:
        name = ROW_NUMBER.sub(".*", found.name)
        label = self._labels.get(name) or self._words.code("field", name)
        options = self._options.get(name, {})
        rows = [str(int(number[:9]) + 1) for number in ROW_NUMBER.findall(found.name)]
        if rows and any(self._in_another_row(other, found.name) for other in self._drawn):
            label = f"{label} ({'.'.join(rows)})"

        def words(value: Value) -> str:
            values = [value] if isinstance(value, str) else value
            return ", ".join(options.get(one, one) for one in values)

        return Change(label, words(found.was), words(found.now), found.contested)

    @staticmethod
    def _in_another_row(other: str, name: str) -> bool:
        same_list = merging.list_of(other) == merging.list_of(name)
        return same_list and ROW_NUMBER.findall(other)[0] != ROW_NUMBER.findall(name)[0]

    def error(self, name: str) -> str | None:
        """The errors of this field and its parts, which the summary then leaves out."""
        return self._errors.beside(name.removesuffix("[]"))

    def summary(self) -> list[str] | None:
        """What no field has shown; None if nothing was refused. Ask after drawing the fields."""
        if not (self._posted and self._posted.refusal):
            return None
        if not self._posted.errors:
            return [capitalised(self._words.say(self._posted.refusal.message))]
        return self._errors.rest()
