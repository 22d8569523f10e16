"""Whether NTF_SECRET is the one that this database was set up with."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.errors import Invalid
from ntf.runtime import Runtime
from ntf.secrets.sealed import CREDENTIALS, sealed_values
from ntf.secrets.tables import secret_check, secret_uses

WRONG_SECRET = (
    "NTF_SECRET is not the one that this database was set up with. Set that one, as "
    "NTF_OTHER_SECRET if you are replacing it, or, if it is lost for good, run `ntf secret reset`."
)


async def recorded_proof(runtime: Runtime) -> str | None:
    async with runtime.db.unscoped() as connection:
        proof: str | None = await connection.scalar(sa.select(secret_check.c.sealed))
    return proof


async def secret_is_right(runtime: Runtime) -> bool | None:
    """Either secret will do. None while the database holds nothing to tell by."""
    if proof := await recorded_proof(runtime):
        return runtime.secrets.opens(proof)
    # Release 0.1.0 recorded nothing, so its secret is known only by what it encrypted.
    opened = [runtime.secrets.opens(value) async for _, value in sealed_values(runtime)]
    return any(opened) if opened else None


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


async def record_secret(runtime: Runtime) -> None:
    """From now on the database expects this NTF_SECRET."""
    proof = _proof(runtime)
    async with runtime.db.unscoped() as connection:
        record = insert(secret_check).values(proof)
        replacing = record.on_conflict_do_update(index_elements=["single"], set_=proof)
        await connection.execute(replacing)


async def reset_secret(runtime: Runtime) -> None:
    """Gives up every secret that is not set now. No credential changes."""
    await record_secret(runtime)
    held = runtime.secrets.fingerprint, runtime.secrets.other_fingerprint or ""
    async with runtime.db.unscoped() as connection:
        await connection.execute(secret_uses.delete().where(secret_uses.c.fingerprint.not_in(held)))


async def unreadable_credentials(runtime: Runtime) -> list[str]:
    """What neither secret opens, named so that a tenant's admin can enter it again."""
    found = sealed_values(runtime, CREDENTIALS)
    return [name async for name, sealed in found if not runtime.secrets.opens(sealed)]


def _proof(runtime: Runtime) -> dict[str, str]:
    return {"sealed": runtime.secrets.encrypt("NTF_SECRET")}
