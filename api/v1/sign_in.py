"""The tenant's OpenID Connect provider."""

from functools import partial

from api.deps import AppRuntime, Authenticated, Bearer, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.sign_in import providers

router = Router(prefix="/settings/oidc", tags=["access"])


@router.get("")
async def get_oidc_provider(
    tx: TenantTx, caller: Authenticated, runtime: AppRuntime, etag: ETag
) -> providers.Provider:
    return etag.sent_with(await providers.get_provider(tx, caller, runtime))


@router.put("")
async def put_oidc_provider(
    bearer: Bearer, body: providers.ProviderChange, etag: IfMatch
) -> providers.Provider:
    caller = await bearer.caller()
    unchanged = partial(
        etag.check, caller=caller, editable=editables.sign_in_provider(bearer.runtime)
    )
    return etag.sent_with(await providers.put_provider(bearer.runtime, caller, body, unchanged))


@router.delete("", status_code=204)
async def delete_oidc_provider(
    tx: TenantTx, caller: Authenticated, runtime: AppRuntime, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.sign_in_provider(runtime))
    await providers.delete_provider(tx, caller)
