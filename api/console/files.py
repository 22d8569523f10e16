"""The files that a page shows, and the addresses at which its reader gets and adds them."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from ntf.access.permissions import Caller
from ntf.attachments import reading, rules
from ntf.attachments.models import Attachment
from ntf.db import Tx
from ntf.secrets import Secrets

PATH = "/console/attachments"
_LINKS_LAST = timedelta(hours=2)


class Files:
    """Templates have it as `visit.files`."""

    most_bytes = rules.MAX_BYTES
    too_large = rules.TOO_LARGE

    def __init__(self, secrets: Secrets, signed_in: bool) -> None:
        self.known: dict[str, Attachment] = {}
        self._secrets = secrets
        self._signed_in = signed_in
        self._reader: tuple[Caller, datetime] | None = None

    async def load(
        self, tx: Tx, caller: Caller, instance_id: UUID | None, posted: Iterable[str]
    ) -> None:
        """A request's files, and those that the caller had chosen in a form that came back."""
        self._reader = caller, tx.now
        found: list[Attachment] = []
        if instance_id:
            found += await reading.files_of(tx, caller, instance_id)
        if ids := set(filter(None, map(rules.id_in, posted))):
            found += await reading.own_files(tx, caller, ids)
        self.known |= {str(file.id): file for file in found}

    def get(self, id: object) -> Attachment | None:
        return self.known.get(str(id))

    def names(self) -> list[tuple[str, str]]:
        return [(id, file.name) for id, file in self.known.items()]

    def url(self, file: Attachment | None = None) -> str:
        """With no file, where to upload one. Who came by an e-mail's link gets a signed link."""
        if self._signed_in or not self._reader:
            return f"{PATH}/{file.id}" if file else PATH
        caller, now = self._reader
        claims = {"tenant": caller.tenant, "person": caller.person}
        claims |= {"file": str(file.id)} if file else {}
        purpose = "download" if file else "upload"
        return f"{PATH}/by-link/{self._secrets.sign(purpose, claims, now + _LINKS_LAST)}"
