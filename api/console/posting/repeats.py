"""A form that is sent twice, as after a timeout, is applied once, and its page says so.

Commands on requests have receipts of their own. `Receipt` covers every other change that the audit
log records.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from api.console.language import N_
from api.console.posting.forms import Form
from ntf.access import audit
from ntf.access.idempotency import Answer, KeyedCall
from ntf.access.permissions import Caller
from ntf.db import Tx
from ntf.ids import new_id
from ntf.phrases import Phrase
from ntf.secrets import Secrets

UNCONFIRMED = N_(
    "There was no answer in time, so this may or may not have been saved. "
    "Send it again: it will not be done twice."
)
_SENT_BEFORE = {
    "id_reused": N_(
        "You had already sent this form. What you sent just now is different, and changed nothing."
    ),
    "subject_taken": N_(
        "You had already sent this form, and that request is in My requests. What you changed "
        "since is not in it. Submitting again raises a second request."
    ),
}


class AlreadySaved(Exception):
    """Not an `NtfError`, so that no route takes it for a refusal."""


def explain(form: Form) -> None:
    """Rewords a refusal for which the API speaks of keys, subjects or servers."""
    if (refusal := form.refusal) and "_live" not in form:
        plain = UNCONFIRMED if refusal.status == 503 else _SENT_BEFORE.get(refusal.code)
        refusal.message = Phrase(plain) if plain else refusal.message


class Receipt:
    """Of one posted form, kept in the transaction that makes its change."""

    def __init__(self, secrets: Secrets, caller: Caller, path: str, form: Form) -> None:
        self._secrets, self._caller, self._form = secrets, caller, form
        # With the content, since a preview posts the key that the save will post.
        self._key = form.key and f"{path} {form.digest()}"
        self._watching = False
        self._kept_in: Tx | None = None

    @asynccontextmanager
    async def watching(self, tx: Tx) -> AsyncIterator[None]:
        """Waits for an earlier attempt that is still at work."""
        if not self._key or self._watching or self._form.saved or self._form.refusal:
            yield
            return
        self._watching = True
        try:
            call, begun = KeyedCall(tx, self._secrets, self._caller, self._key, None), new_id()
            await tx.lock(self._key)
            if await call.stored_answer():
                raise AlreadySaved
            yield
            if await audit.recorded_here(tx, begun):
                await call.store(Answer(303, {}, ""))
                self._kept_in = tx
        finally:
            self._watching = False

    def committed(self, tx: Tx) -> None:
        self._form.saved |= tx is self._kept_in
