"""What becomes of a stored row or document when a person is erased. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from ntf import phrases

ERASED = "Erased."

# The columns and JSON keys under which NTF stores people's ids. An id such as "1" or "OPEN" is
# replaced only under these, since elsewhere the same text means something else.
_PERSON_KEYS = frozenset(
    {
        *("person", "person_id", "people", "recipient", "exclude", "mentions"),
        *("manager_id", "head_id", "delegator", "delegate", "counterpart"),
        *("requester", "initiator", "submitted_by", "created_by", "actor", "acting_for", "via"),
        *("assignee", "approvers", "owner", "replaces", "left_out", "barred", "concerns"),
        *("filled_by", "closed_by", "decided_by", "approved_by", "issued_by"),
        *("added_by", "waiting_for", "watchers"),
        *("lines", "summarised_for", "asker"),
    }
)
# Where a group of lines has its key.
_GROUP_KEYS = frozenset({"key", "group_key"})
# What becomes of all that was written in their own requests, and of what routing copied from it.
_BLANKS: dict[str, Any] = {
    **dict.fromkeys(["title", "former_title", "comment"]),
    **dict.fromkeys(["lines", "group", "approved_lines", "approved_amount"]),
    **{key: [] for key in ("parts", "skipped_parts", "earlier_approvals")},
    "context": {},
    "error": ERASED,
}
# The arguments of a routing reason that come from the requester's profile.
_PROFILE_ARGUMENTS = ("location", "department")


@dataclass(frozen=True, slots=True)
class Leaver:
    id: str
    pseudonym: str
    addresses: tuple[str, ...]
    keys: frozenset[str] = _PERSON_KEYS

    def grouped_by(self, fields: Iterable[str | None]) -> Self:
        """For one request. If its lines' field is renamed, their group must be, or it is lost."""
        by_person = not self.keys.isdisjoint(fields)
        return replace(self, keys=self.keys | _GROUP_KEYS) if by_person else self

    def scrubbed(self, value: Any, *, theirs: bool = False) -> Any:
        """Renames them, and blanks their comments and all that was written in their requests."""
        if isinstance(value, list):
            return [self.scrubbed(item, theirs=theirs) for item in value]
        if not isinstance(value, dict):
            return value
        theirs = theirs or value.get("requester") == self.id
        blanks: dict[str, Any] = {}
        if theirs:
            blanks = dict(_BLANKS)
            if value.get("hold") == "DISMISSED":  # Released now, they would carry nothing.
                blanks["callbacks"] = []
        elif value.get("actor") == self.id:
            blanks = {"comment": None}
        return {
            key: blanks[key] if item and key in blanks else self._under(key, item, theirs)
            for key, item in value.items()
        }

    def named_in(self, value: Any) -> bool:
        """For a module's data, whose keys mean nothing to NTF: is any text their id or address?"""
        if isinstance(value, dict | list):
            return any(map(self.named_in, value.values() if isinstance(value, dict) else value))
        return value == self.id or value in self.addresses

    def in_attributes(self, change: dict[str, Any]) -> dict[str, Any]:
        """An audited change of someone else's person field."""
        naming = (when for when in ("was", "now") if change[when] == self.id)
        return change | dict.fromkeys(naming if change["type"] == "PERSON" else (), self.pseudonym)

    def _under(self, key: str, item: Any, theirs: bool) -> Any:
        if key in self.keys:
            if isinstance(item, list):
                item = [self.pseudonym if one == self.id else one for one in item]
            elif item == self.id:
                return self.pseudonym
        return self.scrubbed(item, theirs=theirs)


def without_profile(reason: str, phrase: dict[str, Any]) -> dict[str, Any]:
    """A timeline entry's `reason` and `phrase`, less what they tell of the requester."""

    def blanked(kept: dict[str, Any]) -> dict[str, Any]:
        given = kept["arguments"]
        inner = {name: blanked(value) for name, value in given.items() if isinstance(value, dict)}
        hidden = dict.fromkeys(given.keys() & _PROFILE_ARGUMENTS, "…")
        return {"template": kept["template"], "arguments": given | inner | hidden}

    if (left := blanked(phrase)) == phrase:
        return {}
    english = phrases.from_json(left)
    return {
        "reason": str(english.capitalised() if reason[:1].isupper() else english),
        "phrase": left,
    }
