"""Finding requests by their title, their subject and their requester's name.

A list finds a common word soonest by reading on until its page is full, and a rare one through the
index, which has no order and yields every match. A sample of the table tells which it is.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Self

import sqlalchemy as sa
from pydantic import Field

from ntf.db import Tx
from ntf.values import Text

Words = Annotated[
    Text,
    Field(max_length=200, description="Words of the title, the subject or the requester's name."),
]

# The ids of every instance that matches, and of a few that do not.
CANDIDATES = "SELECT ntf.instances_with(CAST(:search_keys AS tsquery)) AS id"

# As in ntf.search_keys. Looking ahead finds those that overlap.
_ANY_KEY = re.compile(r"(?=(.{3}))")
_NUMBER_KEY = re.compile(r"(?=([0-9]{5}))")
_SAMPLED_PAGES = 32
_COMMON_FROM_PAGES = 5
# A word in more names than this would slow the index more than it narrows the search.
_MOST_NAMESAKES = 500

_WORDS = sa.text(r"""
    WITH names AS MATERIALIZED (SELECT id, ntf.folded(name) AS name FROM ntf.people)
    SELECT word, ARRAY(SELECT id FROM names WHERE strpos(name, word) > 0) AS people
    FROM regexp_split_to_table(ntf.folded(:q), '\s+') word WHERE word <> '' GROUP BY word
""")
_TEXT = "ntf.folded(coalesce(i.title, '') || ' ' || i.subject)"
_PAGES_WITH_A_MATCH = f"""
    SELECT count(DISTINCT (i.ctid::text::point)[0]) FROM ntf.instances i
    TABLESAMPLE SYSTEM (100.0 * {_SAMPLED_PAGES} / greatest({_SAMPLED_PAGES},
        pg_relation_size('ntf.instances') / current_setting('block_size')::int)) REPEATABLE (0)
"""


@dataclass(frozen=True)
class Search:
    """A condition for a list's query. It only narrows it: who may read what is the list's rule."""

    matches: str  # of the instance `i`
    parameters: dict[str, Any]

    @classmethod
    async def of(cls, tx: Tx, q: str | None) -> Self:
        """Every word must be somewhere, but not all in the same place."""
        words = await tx.all(_WORDS, {"q": q}) if q else []
        parameters: dict[str, Any] = {}
        conditions, keys = ["true"], []
        for n, (word, people) in enumerate(words):
            conditions.append(f"(i.requester = ANY(:people_{n}) OR strpos({_TEXT}, :word_{n}) > 0)")
            parameters |= {f"word_{n}": word, f"people_{n}": people}
            if len(people) <= _MOST_NAMESAKES:
                keys.append(_keys(tx.tenant, word, people))
        return cls(" AND ".join(conditions), parameters | {"search_keys": " & ".join(keys)})

    async def is_rare(self, tx: Tx) -> bool:
        """Whether a list that grows with history should start from `CANDIDATES`."""
        if not self.parameters["search_keys"]:
            return False
        sample = sa.text(f"{_PAGES_WITH_A_MATCH} WHERE {self.matches}")
        return bool(await tx.scalar(sample, self.parameters) < _COMMON_FROM_PAGES)


def _keys(tenant: str, word: str, people: list[str]) -> str:
    """A tsquery that every instance with the word satisfies, as may a few without it."""

    def quoted(key: str) -> str:
        escaped = f"{tenant}:{key}".replace("\\", "\\\\").replace("'", "''")
        return f"'{escaped}'"

    parts = _NUMBER_KEY.findall(word) or _ANY_KEY.findall(word)
    in_text = " & ".join(map(quoted, parts)) or f"{quoted(word)}:*"  # A short word begins a key.
    return f"({' | '.join([in_text, *(quoted(f' {person}') for person in people)])})"
