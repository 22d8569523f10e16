"""Saving a form only if what it edits is still as the form showed it.

The template draws it with `forms.form(action, initial, edits=true)`, and the route writes inside
`editing`, whose `as_initial` must give that same `initial` from what is stored.
"""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from api.console.visits import PersonVisit
from ntf.db import Tx
from ntf.directory.names import names_of
from ntf.editables import Editable
from ntf.errors import Invalid, NotFound, Stale

T = TypeVar("T")
Initial = Mapping[str, Any]


def _dumped(stored: Any) -> Initial:
    dumped: Initial = stored.model_dump()
    return dumped


@asynccontextmanager
async def editing(
    visit: PersonVisit,
    editable: Editable[T],
    as_initial: Callable[[T], Initial] = _dumped,
    absent: Initial | None = None,
) -> AsyncIterator[Tx]:
    """The transaction to write in. Give `absent` if the form is also drawn with nothing stored."""
    async with visit.tx() as tx:
        await require_unchanged(visit, tx, editable, as_initial, absent)
        yield tx


async def require_unchanged(
    visit: PersonVisit,
    tx: Tx,
    editable: Editable[T],
    as_initial: Callable[[T], Initial] = _dumped,
    absent: Initial | None = None,
) -> None:
    stored = await editable.hold(tx, visit.caller)
    initial = absent if stored is None else as_initial(stored)
    if initial is None:
        raise NotFound(visit.gettext("It no longer exists."))
    if found := visit.form.catch_up(initial):
        values = (value for change in found for value in (change.was, change.now))
        visit.names |= await names_of(tx, (value for value in values if isinstance(value, str)))
        raise Stale(visit.gettext("Not saved: this was changed after you opened it."))


@asynccontextmanager
async def adding(
    visit: PersonVisit, editable: Editable[Any], field: str, taken: str | None = None
) -> AsyncIterator[Tx]:
    """The operations behind "Add" forms also replace, which someone who is adding does not mean."""
    async with visit.tx() as tx:
        if await editable.hold(tx, visit.caller) is not None:
            listed = visit.gettext("This is already in the list. Open it to change it.")
            raise Invalid.field(field, taken or listed)
        yield tx
