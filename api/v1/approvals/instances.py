"""/instances"""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query, Response
from pydantic import Field, StrictBool, StrictInt

from api.deps import ApprovalActions, Authenticated, Bearer, Credentials, TenantTx
from api.downloads import csv_download
from api.etags import ETag, IfMatch
from api.routing import Router
from ntf import editables
from ntf.approvals.commands import Move, NewTitle, Start
from ntf.approvals.models import InstanceView
from ntf.approvals.reading import instances, readers
from ntf.approvals.reading.instances import InstanceFilter
from ntf.formats.spreadsheets import to_csv
from ntf.paging import Page
from ntf.values import Comment, Data, Model, Name, PersonId

router = Router(prefix="/instances", tags=["instances"])

_COLUMNS = (
    *("id", "request_type", "subject", "title", "requester", "initiator", "status"),
    *("current_step", "stuck", "revision", "version", "created_at", "closed_at"),
)


class InstanceQuery(InstanceFilter):
    format: Literal["json", "csv"] = "json"


class MoveBody(Model):
    context: Data | None = None
    title: NewTitle | None = None
    comment: Comment | None = None
    actor: PersonId | None = None


class WatcherBody(Model):
    person: PersonId


class RepairBody(Model):
    comment: Comment


class AssignBody(RepairBody):
    to: PersonId


class AssignStepBody(AssignBody):
    step: StrictInt | Name | None = Field(
        default=None, description="Its number or id, where several steps are blocked."
    )
    group: Name | StrictBool | StrictInt | None = Field(
        default=None, description="Its key, where several groups are blocked."
    )


@router.post("", status_code=201, responses={200: {"model": InstanceView}})
async def start_instance(body: Start, actions: ApprovalActions, response: Response) -> InstanceView:
    """A repeat answers 200. The same subject with other content is a conflict."""
    instance, created = await actions.start(body)
    response.status_code = 201 if created else 200
    return instance


@router.get("", response_model=Page[InstanceView], responses={200: {"content": {"text/csv": {}}}})
async def list_instances(
    query: Annotated[InstanceQuery, Query()], bearer: Bearer
) -> Page[InstanceView] | Response:
    """Newest first. `format=csv` exports every match, not one page."""
    if query.format == "csv":
        return await export_instances(bearer, query)
    async with bearer.session() as (tx, caller):
        return await instances.list_instances(tx, caller, query)


async def export_instances(bearer: Credentials, query: InstanceQuery) -> Response:
    query = query.model_copy(update={"limit": 200})
    async with bearer.session() as (tx, caller):
        page = await instances.list_instances(tx, caller, query)
    return csv_download("requests", _export(bearer, query, page))


async def _export(
    bearer: Credentials, query: InstanceQuery, page: Page[InstanceView]
) -> AsyncIterator[str]:
    yield to_csv([[*_COLUMNS, "context"]])
    while True:
        yield to_csv(
            [
                *(getattr(found, name) for name in _COLUMNS),
                json.dumps(found.context, ensure_ascii=False),
            ]
            for found in page.items
        )
        if page.next_cursor is None:
            return
        async with bearer.session() as (tx, caller):
            query = query.model_copy(update={"cursor": page.next_cursor})
            page = await instances.list_instances(tx, caller, query)


@router.get("/{instance_id}")
async def get_instance(
    instance_id: UUID, tx: TenantTx, caller: Authenticated, etag: ETag
) -> InstanceView:
    return etag.sent_with(await instances.get_instance(tx, caller, instance_id))


def _move_route(move: Move) -> None:
    @router.post(f"/{{instance_id}}/{move}", name=f"{move}_instance")
    async def route(
        instance_id: UUID, actions: ApprovalActions, etag: IfMatch, body: MoveBody | None = None
    ) -> InstanceView:
        unchanged = partial(etag.check, editable=editables.instance(instance_id))
        precondition = unchanged if etag.given else None
        said = dict(body or MoveBody())
        moved = await actions.move(instance_id, move, precondition=precondition, **said)
        return etag.sent_with(moved)


_move_route("edit")
_move_route("resubmit")
_move_route("withdraw")
_move_route("cancel")


@router.post("/{instance_id}/watchers")
async def add_watcher(
    instance_id: UUID, body: WatcherBody, actions: ApprovalActions
) -> InstanceView:
    """They can read the request, and hear its outcome. A repeat changes nothing."""
    return await actions.set_watching(instance_id, body.person, True)


@router.delete("/{instance_id}/watchers/{person}", status_code=204)
async def remove_watcher(instance_id: UUID, person: PersonId, actions: ApprovalActions) -> None:
    await actions.set_watching(instance_id, person, False)


@router.post("/{instance_id}/assign")
async def assign_blocked_step(
    instance_id: UUID, body: AssignStepBody, actions: ApprovalActions
) -> InstanceView:
    return await actions.assign(instance_id, body.to, body.comment, body.step, body.group)


@router.post("/{instance_id}/retry-handler")
async def retry_handler(
    instance_id: UUID, body: RepairBody, actions: ApprovalActions
) -> InstanceView:
    return await actions.retry_handler(instance_id, body.comment)


@router.post("/{instance_id}/release-handler")
async def release_handler(
    instance_id: UUID, body: RepairBody, actions: ApprovalActions
) -> InstanceView:
    """Tells a module of a request that was raised before it took the type over."""
    return await actions.release_handler(instance_id, body.comment)


@router.post("/{instance_id}/dismiss-handler")
async def dismiss_handler(
    instance_id: UUID, body: RepairBody, actions: ApprovalActions
) -> InstanceView:
    """Keeps such a request from the module. It can still be released."""
    return await actions.dismiss_handler(instance_id, body.comment)


@router.get("/{instance_id}/readers")
async def list_readers(tx: TenantTx, caller: Authenticated, instance_id: UUID) -> readers.Readers:
    """Who can read the request, and why."""
    return await readers.readers_of(tx, caller, instance_id)
