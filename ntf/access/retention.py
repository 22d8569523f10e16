"""Deletes stored answers and tokens that are of no more use."""

from ntf.access.idempotency import KEPT_FOR
from ntf.access.tables import stored_answers, tokens
from ntf.runtime import Runtime


async def prune_access(runtime: Runtime, tenant: str) -> int:
    async with runtime.db.tenant(tenant) as tx:
        old = stored_answers.c.created_at < tx.now - KEPT_FOR
        dead = tokens.c.revoked_at.is_not(None) | (tokens.c.expires_at < tx.now)
        deletions = [stored_answers.delete().where(old), tokens.delete().where(dead)]
        return sum([(await tx.execute(deletion)).rowcount for deletion in deletions])
