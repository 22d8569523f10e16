"""One pass of applying a folder, as each part of it sees it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from ntf.access.permissions import Caller
from ntf.approvals.proposals.reading import Proposal
from ntf.as_code.documents import Documents, Folder, naming
from ntf.db import Tx


@dataclass
class Run:
    """What already is as in `before` is not saved again, and so is neither checked nor audited."""

    tx: Tx
    caller: Caller
    folder: Folder
    before: Documents
    proposals: list[Proposal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def at(self, name: str, key: str = "") -> AbstractContextManager[None]:
        return naming(self.folder.path(name), key)

    def warn(self, name: str, key: str, *warnings: object) -> None:
        self.warnings += [f"{self.folder.path(name)}: {key}: {warning}" for warning in warnings]

    def leave(self, name: str, things: Iterable[object]) -> None:
        """Notes what the tenant has and the file does not mention."""
        if name in self.folder.contents:
            self.left_out += [f"{self.folder.path(name)}: {thing}" for thing in things]
