"""/request-types and /workflows"""

from typing import Annotated, TypeVar

from fastapi import Query, Response

from api.deps import Authenticated, InBatches, TenantTx, needs
from api.etags import ETag, IfMatch
from api.routing import Router
from api.v1.approvals.proposals import MAY_BE_PROPOSED, accepted
from ntf import editables
from ntf.access.permissions import Permission
from ntf.approvals.chains import Chain
from ntf.approvals.changing import moving, replaying
from ntf.approvals.changing.moving import MoveInput, Moves
from ntf.approvals.changing.replaying import Replay, ReplayInput
from ntf.approvals.proposals.changes import Cancel, Publish, Retire
from ntf.approvals.proposals.gate import (
    make_or_propose,
    propose_if_needed,
    propose_move_if_needed,
    propose_type_if_needed,
)
from ntf.approvals.setup import fit, previews, raising, registering, request_types, versions
from ntf.approvals.setup.previews import DryRun, DryRunInput, Preview, PreviewInput
from ntf.approvals.setup.raising import ListedType, TypeFilter
from ntf.approvals.setup.request_types import RequestType, RequestTypeInput
from ntf.approvals.setup.schedule import IfScheduled
from ntf.approvals.setup.versions import Version, Workflow
from ntf.directory.spelling.known import Warnings, unheld_roles
from ntf.errors import Invalid
from ntf.paging import Page, Paging
from ntf.values import Key

router = Router(tags=["workflows"])

Saved = TypeVar("Saved", Version, Workflow)

PageQuery = Annotated[Paging, Query()]
ScheduledQuery = Annotated[
    IfScheduled | None,
    Query(
        description="What to do with versions scheduled for a later day, which would replace "
        "this one. If it is left out they are kept, and `warnings` names them."
    ),
]


class SavedRequestType(RequestType):
    warnings: Warnings = ()


def _tagged(etag: IfMatch, saved: Saved) -> Saved:
    """The tag is that of the next read, which has no warnings."""
    etag.sent_with(saved.model_copy(update={"warnings": []}))
    return saved


@router.get("/request-types")
async def list_request_types(
    filters: Annotated[TypeFilter, Query()], tx: TenantTx, caller: Authenticated
) -> Page[ListedType]:
    return await raising.list_types(tx, caller, filters)


@router.get("/request-types/{key}")
async def get_request_type(key: Key, tx: TenantTx, etag: ETag) -> RequestType:
    return etag.sent_with(await request_types.find(tx, key))


@router.put(
    "/request-types/{key}",
    dependencies=needs(Permission.REQUEST_TYPE_MANAGE),
    responses=MAY_BE_PROPOSED,
)
async def put_request_type(
    key: Key, body: RequestTypeInput, tx: TenantTx, caller: Authenticated, etag: IfMatch
) -> SavedRequestType:
    """A module that registers a type owns it from then on.

    `warnings` names each step that the new schema breaks, and each role that nobody holds.
    """
    await etag.check(tx, caller, editables.request_type(key))
    if proposal := await propose_type_if_needed(tx, caller, key, body):
        return accepted(proposal)
    before = await request_types.lookup(tx, key)
    saved = etag.sent_with(await registering.put_request_type(tx, caller, key, body))
    findings = await fit.of_form(tx, before, saved.context_schema) if before else []
    unknown = await unheld_roles(tx, body.raised_by or ())
    return SavedRequestType(**dict(saved), warnings=tuple(map(str, [*findings, *unknown])))


@router.get("/workflows")
async def list_workflows(paging: PageQuery, tx: TenantTx, caller: Authenticated) -> Page[Workflow]:
    return await versions.list_workflows(tx, caller, paging)


@router.post("/workflows", status_code=201, dependencies=needs(Permission.WORKFLOW_MANAGE))
async def create_workflow(chain: Chain, tx: TenantTx, caller: Authenticated) -> Version:
    """Saves a draft for the chain's `request_type`, which is registered if it is new."""
    if chain.request_type is None:
        raise Invalid.field("request_type", "is required")
    return await versions.create_draft(tx, caller, chain.request_type, chain)


@router.get("/workflows/{key}")
async def get_workflow(key: Key, tx: TenantTx, caller: Authenticated, etag: ETag) -> Workflow:
    return etag.sent_with(await versions.get_workflow(tx, caller, key))


@router.put(
    "/workflows/{key}", dependencies=needs(Permission.WORKFLOW_MANAGE), responses=MAY_BE_PROPOSED
)
async def put_workflow(
    key: Key,
    chain: Chain,
    tx: TenantTx,
    caller: Authenticated,
    etag: IfMatch,
    scheduled: ScheduledQuery = None,
) -> Workflow:
    """Publishes the chain in one call, unless it would apply on its first day anyway."""
    await etag.check(tx, caller, editables.workflow(key))
    change = Publish(request_type=key, chain=chain, scheduled=scheduled)
    if proposal := await propose_if_needed(tx, caller, change):
        return accepted(proposal)
    published = await versions.apply_chain(tx, caller, key, chain, scheduled)
    workflow = await versions.get_workflow(tx, caller, key)
    return _tagged(etag, workflow.model_copy(update={"warnings": published.warnings}))


@router.delete("/workflows/{key}", status_code=204, responses=MAY_BE_PROPOSED)
async def retire_workflow(key: Key, tx: TenantTx, caller: Authenticated, etag: IfMatch) -> Response:
    """Refuses new requests until the next publication; those under way go on."""
    await etag.check(tx, caller, editables.workflow(key))
    if proposal := await make_or_propose(tx, caller, Retire(request_type=key)):
        return accepted(proposal)
    return Response(status_code=204)


@router.get("/workflows/{key}/versions")
async def list_versions(
    key: Key, paging: PageQuery, tx: TenantTx, caller: Authenticated
) -> Page[Version]:
    return await versions.list_versions(tx, caller, key, paging)


@router.post(
    "/workflows/{key}/versions", status_code=201, dependencies=needs(Permission.WORKFLOW_MANAGE)
)
async def create_draft(key: Key, chain: Chain, tx: TenantTx, caller: Authenticated) -> Version:
    return await versions.create_draft(tx, caller, key, chain)


@router.get("/workflows/{key}/versions/{number}")
async def get_version(
    key: Key, number: int, tx: TenantTx, caller: Authenticated, etag: ETag
) -> Version:
    return etag.sent_with(await versions.get_version(tx, caller, key, number))


@router.put("/workflows/{key}/versions/{number}", dependencies=needs(Permission.WORKFLOW_MANAGE))
async def update_draft(
    key: Key, number: int, chain: Chain, tx: TenantTx, caller: Authenticated, etag: IfMatch
) -> Version:
    await etag.check(tx, caller, editables.version(key, number))
    return _tagged(etag, await versions.update_draft(tx, caller, key, number, chain))


@router.delete("/workflows/{key}/versions/{number}", status_code=204)
async def delete_draft(
    key: Key, number: int, tx: TenantTx, caller: Authenticated, etag: IfMatch
) -> None:
    await etag.check(tx, caller, editables.version(key, number))
    await versions.delete_draft(tx, caller, key, number)


@router.post("/workflows/{key}/versions/{number}/publish", responses=MAY_BE_PROPOSED)
async def publish_version(
    key: Key,
    number: int,
    tx: TenantTx,
    caller: Authenticated,
    etag: IfMatch,
    scheduled: ScheduledQuery = None,
) -> Version:
    await etag.check(tx, caller, editables.version(key, number))
    change = await Publish.of_version(tx, caller, key, number, scheduled)
    if proposal := await propose_if_needed(tx, caller, change):
        return accepted(proposal)
    return _tagged(etag, await versions.publish(tx, caller, key, number, scheduled))


@router.post("/workflows/{key}/versions/{number}/cancel", responses=MAY_BE_PROPOSED)
async def cancel_version(key: Key, number: int, tx: TenantTx, caller: Authenticated) -> Version:
    """For a published version whose day has not come."""
    if proposal := await propose_if_needed(tx, caller, Cancel(request_type=key, version=number)):
        return accepted(proposal)
    return await versions.cancel_version(tx, caller, key, number)


@router.post("/workflows/{key}/versions/{number}/move", responses=MAY_BE_PROPOSED)
async def move_instances(key: Key, number: int, body: MoveInput, batches: InBatches) -> Moves:
    """Moves open requests to a version that is in force, or was. Each moves whole or not at all."""
    if proposal := await propose_move_if_needed(batches, key, number, body):
        return accepted(proposal)
    return await moving.move(batches, key, number, body)


@router.post("/workflows/{key}/replay")
async def replay_workflow(key: Key, body: ReplayInput, batches: InBatches) -> Replay:
    """How past requests would fare with a draft, and with the chain in force."""
    return await replaying.replay(batches, key, body)


@router.post("/workflows/{key}/preview")
async def preview_workflow(
    key: Key, body: PreviewInput, tx: TenantTx, caller: Authenticated
) -> Preview:
    """Where one person's request would go, and why."""
    return await previews.preview_route(tx, caller, key, body)


@router.post("/workflows/{key}/dry-run", dependencies=needs(Permission.WORKFLOW_MANAGE))
async def dry_run_workflow(
    key: Key, body: DryRunInput, tx: TenantTx, caller: Authenticated
) -> DryRun:
    """Who would be blocked, fall back, or get other approvers than today."""
    return await previews.dry_run(tx, caller, key, body)
