"""Settings, tokens and the audit log."""

from typing import Annotated
from uuid import UUID

from fastapi import Body, Query

from api.deps import Authenticated, TenantTx
from api.etags import ETag, IfMatch
from api.routing import Router
from api.v1.approvals.proposals import MAY_BE_PROPOSED, accepted
from ntf import editables
from ntf.access import audit, issuing
from ntf.approvals.proposals import gate
from ntf.directory import auditors, settings
from ntf.directory.spelling import known
from ntf.paging import Page
from ntf.tenant_settings import TenantSettings
from ntf.values import Data

router = Router(tags=["access"])


class SavedSettings(TenantSettings):
    warnings: known.Warnings = ()


@router.get("/settings")
async def get_settings(tx: TenantTx, caller: Authenticated, etag: ETag) -> TenantSettings:
    return etag.sent_with(await settings.get_settings(tx, caller))


@router.patch("/settings", responses=MAY_BE_PROPOSED)
async def patch_settings(
    tx: TenantTx,
    caller: Authenticated,
    body: Annotated[Data, Body(examples=[{"delegation.max_days": 30}])],
    etag: IfMatch,
) -> SavedSettings:
    """Takes any of the names that GET returns, dotted or nested."""
    await etag.check(tx, caller, editables.settings())
    saved, proposal = await gate.save_settings(tx, caller, body)
    if proposal:
        return accepted(proposal)
    etag.sent_with(saved)
    named = "fallback_approver_role" in body
    unknown = await known.unknown_role(tx, saved.fallback_approver_role) if named else []
    warnings = [*unknown, *await gate.too_few_admins(tx, saved)]
    return SavedSettings(**dict(saved), warnings=tuple(map(str, warnings)))


@router.post("/tokens", status_code=201)
async def issue_token(
    tx: TenantTx, caller: Authenticated, body: issuing.TokenRequest
) -> issuing.IssuedToken:
    """A host application with the `identity` role signs its user in."""
    return await issuing.issue_token(tx, caller, body)


@router.get("/roles/auditor")
async def get_auditor_role(tx: TenantTx, caller: Authenticated) -> auditors.AuditorRole:
    return await auditors.get_role(tx, caller)


@router.post("/roles/auditor/confirm")
async def confirm_auditor_role(tx: TenantTx, caller: Authenticated) -> auditors.AuditorRole:
    """For a tenant that had a role of this name already: its holders now read everything."""
    return await auditors.confirm(tx, caller)


@router.get("/tokens")
async def list_tokens(
    tx: TenantTx, caller: Authenticated, query: Annotated[issuing.TokenFilter, Query()]
) -> Page[issuing.TokenRecord]:
    """People's tokens and services' keys that are in force, oldest first, without their secrets."""
    return await issuing.find_tokens(tx, caller, query)


@router.delete("/tokens/{id}", status_code=204)
async def revoke_token(tx: TenantTx, caller: Authenticated, id: UUID) -> None:
    """An admin revokes any. An `identity` key revokes a person's, to sign them out."""
    await issuing.revoke_token(tx, caller, id)


@router.get("/audit")
async def list_audit(
    tx: TenantTx, caller: Authenticated, query: Annotated[audit.AuditFilter, Query()]
) -> Page[audit.AuditEntry]:
    return await audit.list_entries(tx, caller, query)
