"""Where on a form each error stands, and what the form calls the fields that it mentions."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from api.console.posting.merging import ROW_NUMBER
from api.console.wording.words import Words, arguments_of, capitalised
from ntf.errors import NtfError

# Pydantic reports each alternative of a union as a part of the field, named after its type.
_ALTERNATIVE = re.compile(r"\.([\w-]+\[.*|constrained-\w+|str|int|float|bool)$")


def by_field(refusal: NtfError) -> Iterator[tuple[str, str]]:
    """A rule over several fields is reported on their parent, and names its `own_field`."""
    for problem in refusal.details.get("errors", ()):
        if isinstance(problem, dict) and "field" in problem:
            field = _ALTERNATIVE.sub("", problem["field"])
            own = next(arguments_of(problem["message"], "own_field"), "")
            yield ".".join(filter(None, (field, own))), problem["message"]


class FieldErrors:
    """Each error is given out once: beside its field, or a field that holds it, or at the top."""

    def __init__(self, errors: Mapping[str, str], labels: Mapping[str, str], words: Words) -> None:
        self._unplaced = dict(errors)
        self._labels = labels
        self._words = words

    def beside(self, name: str) -> str | None:
        own = [field for field in self._unplaced if f"{field}.".startswith(f"{name}.")]
        said = (self._take(field, ROW_NUMBER.sub("", field[len(name) :]) != "") for field in own)
        return "; ".join(dict.fromkeys(said)) or None

    def rest(self) -> list[str]:
        return [self._take(field, bool(field)) for field in list(self._unplaced)]

    def _take(self, field: str, with_label: bool) -> str:
        message = self._unplaced.pop(field)
        said = self._words.with_labels(field=partial(self._quoted, field)).say(message)
        if with_label and not any(arguments_of(message, "own_field")):
            return f"{self._label(field, field)}: {said}"
        return capitalised(said)

    def _quoted(self, near: str, name: str) -> str:
        return f"“{self._label(near, name)}”"

    def _label(self, near: str, name: str) -> str:
        """Of the field `name` that is closest to the field `near`."""
        parents = near.split(".")
        for depth in reversed(range(len(parents))):
            path = ROW_NUMBER.sub(".*", ".".join([*parents[:depth], name]))
            for known in (path, f"{path}[]", path.removesuffix(".*") + "[]"):
                if known in self._labels:
                    return self._labels[known]
        return self._words.code("field", ROW_NUMBER.sub("", name))
