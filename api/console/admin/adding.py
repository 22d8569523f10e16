"""The operations behind "Add" forms also replace, which someone who is adding does not mean."""

from collections.abc import Awaitable

from api.console.visits import GuestVisit
from ntf.errors import Invalid, NotFound


async def require_new(visit: GuestVisit, field: str, lookup: Awaitable[object]) -> None:
    try:
        await lookup
    except NotFound:
        return
    raise Invalid.field(field, visit.gettext("This is already in the list. Open it to change it."))
