"""Long work that someone waits for: a transaction for each batch, and word of its progress."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.approvals.writing.actions import Session
from ntf.db import Tx
from ntf.directory.names import names_of
from ntf.limits.slots import FairSlots
from ntf.runtime import Runtime

T = TypeVar("T")

# Is told how many are done, and of how many.
Progress = Callable[[int, int], None]


class Named(BaseModel):
    name: str


class _Turns(FairSlots):
    """However many are under way, a process works on two batches, and on one for a tenant."""

    def __init__(self, _: Runtime) -> None:
        super().__init__(total=2, per_tenant=1)

    async def aclose(self) -> None:
        pass


@dataclass(frozen=True)
class Batches:
    runtime: Runtime
    tenant: str
    session: Session
    progress: Progress = lambda done, total: None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[tuple[Tx, Caller]]:
        async with self.runtime.resource(_Turns).hold(self.tenant), self.session() as (tx, caller):
            caller.require(Permission.WORKFLOW_MANAGE)
            yield tx, caller

    def of(self, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
        for first in range(0, len(items), size):
            self.progress(first, len(items))
            yield items[first : first + size]
        self.progress(len(items), len(items))

    async def names(self, ids: Iterable[str | None]) -> dict[str, Named]:
        async with self.session() as (tx, _):
            return {id: Named(name=name) for id, name in (await names_of(tx, ids)).items()}
