"""Answers kept under their `Idempotency-Key`, so that a repeated call is not carried out again."""

import json
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.access.tables import stored_answers
from ntf.db import Tx
from ntf.errors import Conflict
from ntf.secrets import Secrets

KEPT_FOR = timedelta(hours=24)

_TRY_LOCK = sa.text("SELECT pg_try_advisory_xact_lock(:number)")
_FIND = sa.select(stored_answers).where(stored_answers.c.key.in_(sa.bindparam("keys")))


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: str


class KeyedCall:
    """One call with a key. Its answer is stored in the transaction that did its work."""

    def __init__(self, tx: Tx, secrets: Secrets, caller: Caller, key: str, call: object) -> None:
        self._tx = tx
        self._secrets = secrets
        # A service's weaker key must not be shown what its stronger one was answered.
        roles = sorted(grant.role for grant in caller.grants) if caller.service else []
        self._keys = self._digests([tx.tenant, caller.person, caller.service, roles, key])
        self._fingerprints = self._digests(call)

    async def try_lock(self) -> bool:
        """False while another transaction is at work under the same key."""
        # Under each secret, in one order: during a rotation the repeat may reach another process.
        for key in sorted(self._keys):
            number = int.from_bytes(key[:8], signed=True)
            if not await self._tx.scalar(_TRY_LOCK, {"number": number}):
                return False
        return True

    async def stored_answer(self) -> Answer | None:
        row = await self._tx.first(_FIND, {"keys": self._keys})
        if row is None:
            return None
        if row.fingerprint not in self._fingerprints:
            raise Conflict(
                "This Idempotency-Key was used for a different call. Use a new key for each.",
                code="idempotency_key_reused",
            )
        return Answer(*json.loads(self._secrets.decrypt(row.answer)))

    async def store(self, answer: Answer) -> None:
        # Encrypted, since an answer may hold a token or a webhook's secret.
        sealed = self._secrets.encrypt(json.dumps([answer.status, answer.headers, answer.body]))
        row = {"key": self._keys[0], "fingerprint": self._fingerprints[0], "answer": sealed}
        await self._tx.execute(stored_answers.insert(), {**row, "created_at": self._tx.now})

    def _digests(self, value: object) -> list[bytes]:
        return self._secrets.digests("idempotency", json.dumps(value, sort_keys=True))
