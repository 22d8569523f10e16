"""The tenant's OpenID Connect provider."""

from fastapi import APIRouter

from api.deps import AppRuntime, Authenticated, Bearer, TenantTx
from ntf.sign_in import providers

router = APIRouter(prefix="/settings/oidc", tags=["access"])


@router.get("")
async def get_oidc_provider(
    tx: TenantTx, caller: Authenticated, runtime: AppRuntime
) -> providers.Provider:
    return await providers.get_provider(tx, caller, runtime)


@router.put("")
async def put_oidc_provider(bearer: Bearer, body: providers.ProviderChange) -> providers.Provider:
    async with bearer.session() as (_, caller):
        pass
    return await providers.put_provider(bearer.runtime, caller, body)


@router.delete("", status_code=204)
async def delete_oidc_provider(tx: TenantTx, caller: Authenticated) -> None:
    await providers.delete_provider(tx, caller)
