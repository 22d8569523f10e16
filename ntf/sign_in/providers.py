"""The tenant's OpenID Connect provider. Only an owner sets it: it can sign in as anyone."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SecretStr
from sqlalchemy.dialects.postgresql import insert

from ntf.access import audit
from ntf.access.differences import difference
from ntf.access.permissions import OWNER, Caller, Permission
from ntf.db import Tx
from ntf.errors import Forbidden, Invalid, NotFound
from ntf.runtime import Runtime
from ntf.sign_in import oidc, rules
from ntf.sign_in.tables import providers
from ntf.values import Model, Name, storable


def _secret(secret: SecretStr) -> SecretStr:
    storable(secret.get_secret_value())
    return secret


class ProviderChange(Model):
    issuer: oidc.SecureUrl
    client_id: Name
    client_secret: (
        Annotated[SecretStr, Field(min_length=1, max_length=2000), AfterValidator(_secret)] | None
    ) = Field(None, description="Leave it out to keep the stored one")
    label: Name = Field("single sign-on", description="The button reads: Continue with …")
    person_claim: Name | None = Field(
        None, description="The claim that holds a person's id; without it, people match by e-mail"
    )
    trust_email: bool | None = Field(
        None,
        description="Accept an e-mail address when the provider does not say whether it is "
        "verified. Leave it out to keep the choice; for a new issuer it is then false",
    )


class Provider(BaseModel):
    issuer: str
    client_id: str
    label: str
    person_claim: str | None
    trust_email: bool
    redirect_uri: str
    secrets_version: int = Field(1, description="Goes up whenever a client secret is saved")


def _require_owner(caller: Caller) -> None:
    if not caller.holds(OWNER):
        raise Forbidden("Only an owner can change how people sign in.", code="owner_required")


async def get_provider(tx: Tx, caller: Caller, runtime: Runtime) -> Provider:
    caller.require(Permission.TENANT_MANAGE)
    if (row := await tx.first(providers.select())) is None:
        raise NotFound("No OIDC provider is set up.", code="no_oidc_provider")
    return Provider.model_validate({**row._mapping, "redirect_uri": oidc.redirect_uri(runtime)})


async def put_provider(
    runtime: Runtime,
    caller: Caller,
    change: ProviderChange,
    precondition: Callable[[Tx], Awaitable[None]] | None = None,
) -> Provider:
    """Asks the issuer for its metadata first, so call it with no transaction open."""
    _require_owner(caller)
    try:
        discovered = await oidc.discover(runtime, change.issuer)
    except oidc.SignInFailed as error:
        raise Invalid.field("issuer", error.message) from None
    if change.trust_email and rules.has_own_proof(discovered.issuer):
        raise Invalid.field("trust_email", "is not safe with Entra ID or Google, so turn it off")
    row = change.model_dump(exclude={"client_secret"}) | {"issuer": discovered.issuer}
    async with runtime.db.tenant(caller.tenant) as tx:
        await tx.lock("sign-in provider")
        if precondition:
            await precondition(tx)
        stored = await tx.first(providers.select())
        version = (stored.secrets_version if stored else 0) + bool(change.client_secret)
        before = stored._asdict() if stored else None
        if stored and stored.issuer != discovered.issuer:
            stored = None
        if change.trust_email is None:
            row["trust_email"] = bool(stored and stored.trust_email)
        if change.client_secret:
            sealed = runtime.secrets.encrypt(change.client_secret.get_secret_value())
        elif stored:
            sealed = stored.sealed_secret
        else:  # Keeping it would hand the old provider's secret to the new one.
            raise Invalid.field("client_secret", "is needed for a new issuer")
        await audit.record(tx, caller, "oidc.changed", "oidc", **row, **difference(before, row))
        row |= {"sealed_secret": sealed, "secrets_version": version}
        upsert = insert(providers).values(row)
        await tx.execute(upsert.on_conflict_do_update(index_elements=["tenant"], set_=row))
        return await get_provider(tx, caller, runtime)


async def delete_provider(tx: Tx, caller: Caller) -> None:
    _require_owner(caller)
    if (await tx.execute(providers.delete())).rowcount:
        await audit.record(tx, caller, "oidc.removed", "oidc")
