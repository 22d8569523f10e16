"""Deletes stored answers and tokens that are of no more use."""

from ntf.access.idempotency import KEPT_FOR
from ntf.access.tables import stored_answers, tokens
from ntf.runtime import Runtime
from ntf.sweeps import Sweep, sweep

_SWEEPS = (
    Sweep(stored_answers.c.key, lambda at: stored_answers.c.created_at < at.now - KEPT_FOR),
    Sweep(
        tokens.c.id, lambda at: tokens.c.revoked_at.is_not(None) | (tokens.c.expires_at < at.now)
    ),
)


async def prune_access(runtime: Runtime, tenant: str) -> int:
    return await sweep(runtime, tenant, *_SWEEPS)
