"""A posted form: what was typed, and what was wrong with it."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile

from ntf.errors import Invalid, NtfError, Unauthenticated
from ntf.values import MAX_DATA_DEPTH

M = TypeVar("M", bound=BaseModel)


class Form:
    """A field named `a.b` nests, `a[]` is a list, and `_a` is the page's own, not the model's."""

    def __init__(self, posted: FormData | None = None) -> None:
        self._posted = posted or FormData()
        self.errors: dict[str, str] = {}
        self.refusal: NtfError | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._posted

    def all(self, name: str) -> list[str]:
        # Browsers send every line break as CRLF, which would count twice against a limit.
        texts = (value for value in self._posted.getlist(name) if isinstance(value, str))
        return [text.replace("\r\n", "\n") for text in texts]

    def get(self, name: str) -> str:
        """The last value, so that a ticked box overrides the hidden `false` before it."""
        return (self.all(name) or [""])[-1].strip()

    @property
    def key(self) -> str | None:
        """New each time a form is drawn, so that a command posted twice is applied once."""
        return self.get("_key") or None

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

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Ends the block at a refusal and keeps it, for the page to show with what was typed."""
        try:
            yield
        except Unauthenticated:
            raise
        except NtfError as error:
            self.refusal = error
            for problem in error.details.get("errors", ()):
                if isinstance(problem, dict) and "field" in problem:
                    self.errors.setdefault(problem["field"], problem["message"])


class FormView:
    """One <form> of a page. Only the one that was posted shows typed values and errors."""

    def __init__(self, number: int, posted: Form | None, initial: Mapping[str, Any]) -> None:
        self.key = secrets.token_urlsafe(12)
        self._number = number
        self._posted = posted
        self._initial = initial
        self._unplaced = dict(posted.errors) if posted else {}

    def id(self, name: str) -> str:
        return f"f{self._number}-" + "".join(c if c.isalnum() else f"-{ord(c):x}" for c in name)

    def _initial_value(self, name: str) -> Any:
        if name in self._initial:
            return self._initial[name]
        value: Any = self._initial
        for part in name.removesuffix("[]").split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        return value

    def value(self, name: str) -> str:
        if self._posted and name in self._posted:
            return (self._posted.all(name) or [""])[-1]
        value = self._initial_value(name)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else str(value)

    def values(self, name: str) -> list[str]:
        if self._posted:
            return self._posted.all(name)
        return [str(value) for value in self._initial_value(name) or ()]

    def error(self, name: str) -> str | None:
        """The errors of this field and its parts, which the summary then leaves out."""
        name = name.removesuffix("[]")
        own = [field for field in self._unplaced if f"{field}.".startswith(f"{name}.")]
        return "; ".join(self._unplaced.pop(field) for field in own) or None

    def summary(self) -> list[str] | None:
        """What no field has shown; None if nothing was refused. Ask after drawing the fields."""
        if not (self._posted and self._posted.refusal):
            return None
        if not self._posted.errors:
            return [self._posted.refusal.message]
        return [": ".join(filter(None, problem)) for problem in self._unplaced.items()]
