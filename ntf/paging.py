"""Keyset paging: a cursor is the sort key of the last item, so a deep page costs no more."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from uuid import UUID

from pydantic import BaseModel, Field

from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import Text

T = TypeVar("T")


def bad_cursor() -> Invalid:
    message = Phrase("is not a page of this list").in_api("is not the next_cursor of this list")
    return Invalid.field("cursor", message)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Paging(BaseModel):
    """Subclass it to add a list's filters. Fetch `limit + 1` rows and pass them to `page`."""

    limit: int = Field(default=50, ge=1, le=200)
    cursor: Text | None = None

    def cursor_id(self) -> UUID | None:
        try:
            return UUID(self.cursor) if self.cursor else None
        except ValueError:
            raise bad_cursor() from None

    def page(self, found: Sequence[T], key: Callable[[T], object]) -> Page[T]:
        items = list(found[: self.limit])
        more = len(found) > self.limit
        return Page(items=items, next_cursor=str(key(items[-1])) if more else None)
