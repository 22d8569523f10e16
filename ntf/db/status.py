"""Who may enter a tenant that is not active. Every transaction passes this one check."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum

from ntf.errors import NotFound, Suspended
from ntf.phrases import Phrase


class TenantStatus(StrEnum):
    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"
    DELETING = "DELETING"  # There is no way back.


_admitted = ContextVar("admitted", default=frozenset({TenantStatus.ACTIVE}))


@contextmanager
def even_if(*statuses: TenantStatus) -> Iterator[None]:
    """Lets this block, and the tasks that it starts, enter such tenants too."""
    token = _admitted.set(_admitted.get().union(statuses))
    try:
        yield
    finally:
        _admitted.reset(token)


def check_entry(key: str, status: str) -> None:
    if status in _admitted.get():
        return
    if status == TenantStatus.SUSPENDED:
        raise Suspended(
            Phrase("This organisation is suspended. Ask whoever runs NTF to resume it.")
        )
    raise being_deleted(key)


def being_deleted(key: str) -> NotFound:
    """To everyone but its deletion, such a tenant has gone already."""
    return NotFound(
        Phrase("The tenant %(name)r is being deleted.", name=key), code="unknown_tenant"
    )
