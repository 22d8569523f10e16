"""Whether NTF_SECRET is the one that this database was set up with."""

from collections.abc import AsyncIterator

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.access.tables import stored_answers
from ntf.channels.tables import channel_setups
from ntf.db.base import secret_check
from ntf.errors import Invalid
from ntf.runtime import Runtime
from ntf.sign_in.tables import providers
from ntf.webhooks.tables import webhook_endpoints

WRONG_SECRET = (
    "NTF_SECRET is not the one that this database was set up with. Set that one, or, if it is "
    "lost for good, run `ntf secret reset`."
)


async def secret_is_right(runtime: Runtime) -> bool | None:
    """None while the database holds nothing to tell by."""
    async with runtime.db.unscoped() as connection:
        recorded = await connection.scalar(sa.select(secret_check.c.sealed))
    # Release 0.1.0 recorded nothing, so its secret is known only by what it encrypted.
    evidence = [recorded] if recorded else await _everything_sealed(runtime)
    return any(map(runtime.secrets.opens, evidence)) if evidence else None


async def require_secret(runtime: Runtime) -> None:
    """Refuses a wrong secret. The first one that nothing speaks against is recorded."""
    if await secret_is_right(runtime) is not False:
        async with runtime.db.unscoped() as connection:
            first = insert(secret_check).values(_proof(runtime))
            await connection.execute(first.on_conflict_do_nothing())
        # Another process may have got there first, with another secret.
        if await secret_is_right(runtime):
            return
    raise Invalid(WRONG_SECRET, code="wrong_secret")


async def reset_secret(runtime: Runtime) -> None:
    """Records this secret in place of any other. Nothing that is stored changes."""
    proof = _proof(runtime)
    async with runtime.db.unscoped() as connection:
        record = insert(secret_check).values(proof)
        replacing = record.on_conflict_do_update(index_elements=["single"], set_=proof)
        await connection.execute(replacing)


async def unreadable_credentials(runtime: Runtime) -> list[str]:
    """What this secret cannot open, named so that a tenant's admin can enter it again."""
    found = _credentials(runtime)
    return [name async for name, sealed in found if not runtime.secrets.opens(sealed)]


def _proof(runtime: Runtime) -> dict[str, str]:
    return {"sealed": runtime.secrets.encrypt("NTF_SECRET")}


async def _everything_sealed(runtime: Runtime) -> list[str]:
    found = [sealed async for _, sealed in _credentials(runtime)]
    latest = sa.select(stored_answers.c.answer).order_by(stored_answers.c.created_at.desc())
    for tenant in await runtime.db.tenant_keys():
        async with runtime.db.tenant(tenant) as tx:
            found += await tx.scalars(latest.limit(1))
    return found


async def _credentials(runtime: Runtime) -> AsyncIterator[tuple[str, str]]:
    for tenant in await runtime.db.tenant_keys():
        async with runtime.db.tenant(tenant) as tx:
            setups = await tx.all(sa.select(*channel_setups.c["channel", "accounts"]))
            endpoints = await tx.all(sa.select(*webhook_endpoints.c["id", "secret"]))
            client_secret = await tx.scalar(sa.select(providers.c.sealed_secret))
        for channel, accounts in setups:
            for account in accounts:
                yield f"{tenant}'s {channel} account {account['name']}", account["sealed"]
        for endpoint_id, secret in endpoints:
            yield f"{tenant}'s webhook {endpoint_id}", secret
        if client_secret:
            yield f"{tenant}'s OpenID Connect client", client_secret
