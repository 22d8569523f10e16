"""One person's notices: the list, the unread count, and what they do with them."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries.models import Status
from ntf.deliveries.queue import overall
from ntf.deliveries.tables import deliveries
from ntf.errors import Conflict, Forbidden, NotFound
from ntf.notices.tables import NEVER, notices
from ntf.notices.types.definitions import Category
from ntf.outbox.entries import emit
from ntf.paging import Page, Paging
from ntf.phrases import Phrase, joined
from ntf.tenant_settings import SYSTEM_TENANT

Mark = Literal["read", "unread", "archive", "unarchive"]

_n = notices.c
_STATUSES = sa.select(deliveries.c.status).where(deliveries.c.notice_id == _n.id)
STATUS_COLUMNS = (
    _n.expires_at,
    _n.withdrawn_at,
    sa.func.array(_STATUSES.scalar_subquery()).label("statuses"),
)
_ITEMS = sa.select(
    *_n["id", "type", "category", "severity", "title", "body", "subject", "link", "actions"],
    *_n["locale", "actor", "task_id", "collapsed_count", "created_at", "read_at", "archived_at"],
    *STATUS_COLUMNS,
)
# These are the predicates of the two partial indexes, so a count reads only what it counts.
_LISTED = _n.in_app & _n.withdrawn_at.is_(None)
_UNREAD = _LISTED & _n.read_at.is_(None) & _n.archived_at.is_(None)


class ActionView(BaseModel):
    """`url` is given only when anyone may follow it; otherwise use the action to get it."""

    key: str
    label: str
    url: str | None


class Notice(BaseModel):
    id: UUID
    type: str
    category: Category
    severity: str
    title: str
    body: str
    subject: str | None
    link: str | None
    actions: list[ActionView]
    locale: str
    actor: str | None
    task_id: UUID | None
    status: str
    collapsed_count: int
    created_at: datetime
    expires_at: datetime | None
    read_at: datetime | None
    archived_at: datetime | None


class NoticePage(Page[Notice]):
    unread_count: int


class NoticeFilter(Paging):
    unread: bool = False
    archived: bool = False
    category: Category | None = None


class ReadAll(BaseModel):
    marked: int
    unread_count: int


class ActionResult(BaseModel):
    url: str | None
    operation: str | None


def recipients(caller: Caller) -> list[str | None]:
    """Whose notices the caller reads. None stands for the system tenant's operational ones."""
    if caller.tenant == SYSTEM_TENANT and caller.can(Permission.TENANT_MANAGE):
        return [caller.person, None] if caller.person else [None]
    return [caller.require_person()]


def owned_by(caller: Caller) -> sa.ColumnElement[bool]:
    return sa.or_(*(_n.recipient == person for person in recipients(caller)))


def status_of(row: Row, now: datetime) -> str:
    """Worked out on each read, from `STATUS_COLUMNS`, so that it cannot go stale."""
    if row.withdrawn_at:
        return "WITHDRAWN"
    return "EXPIRED" if row.expires_at <= now else overall(map(Status, row.statuses))


async def list_notices(tx: Tx, caller: Caller, filter: NoticeFilter) -> NoticePage:
    """Newest first. Withdrawn notices are gone from it; expired ones stay, and are not unread."""
    query = _ITEMS.where(owned_by(caller)).order_by(_n.id.desc()).limit(filter.limit + 1)
    archived = _n.archived_at.is_not(None) if filter.archived else _n.archived_at.is_(None)
    query = query.where(_unread(tx) if filter.unread else _LISTED, archived)
    if filter.category:
        query = query.where(_n.category == filter.category)
    if before := filter.cursor_id():
        query = query.where(_n.id < before)
    page = filter.page([_view(tx, row) for row in await tx.all(query)], lambda item: item.id)
    count = await unread_count(tx, caller)
    return NoticePage(items=page.items, next_cursor=page.next_cursor, unread_count=count)


async def unread_count(tx: Tx, caller: Caller) -> int:
    return int(await tx.scalar(sa.select(sa.func.count()).where(owned_by(caller), _unread(tx))))


async def get_notice(tx: Tx, caller: Caller, id: UUID) -> Notice:
    return _view(tx, await _find(tx, caller, id))


async def mark(tx: Tx, caller: Caller, id: UUID, how: Mark) -> Notice:
    """Marking twice keeps the first time."""
    column = _n.read_at if how in ("read", "unread") else _n.archived_at
    value = None if how.startswith("un") else sa.func.coalesce(column, tx.now)
    await tx.execute(notices.update().where(_n.id == id, owned_by(caller)).values({column: value}))
    return await get_notice(tx, caller, id)


async def read_all(tx: Tx, caller: Caller) -> ReadAll:
    # A row that is locked is being withdrawn or folded into. Waiting for it could deadlock.
    unread = sa.select(_n.id).where(owned_by(caller), _unread(tx)).with_for_update(skip_locked=True)
    chosen = _n.id == sa.any_(sa.func.array(unread.scalar_subquery().correlate(None)))
    marked = await tx.execute(notices.update().where(chosen).values(read_at=tx.now))
    return ReadAll(marked=marked.rowcount, unread_count=await unread_count(tx, caller))


async def use_action(tx: Tx, caller: Caller, id: UUID, key: str) -> ActionResult:
    """Authority is the caller's roles now, not those they held when the notice was made."""
    notice = await _find(tx, caller, id)
    action = next((action for action in notice.actions if action["key"] == key), None)
    if action is None:
        raise NotFound("This notice has no such action.")
    if (status := status_of(notice, tx.now)) in ("WITHDRAWN", "EXPIRED"):
        raise Conflict(
            Phrase("This notice is %(status)s.", status=status.lower()), code="notice_closed"
        )
    if action["roles"] and not any(grant.role in action["roles"] for grant in caller.grants):
        raise Forbidden(
            Phrase(
                "This action needs the role %(role)s.", role=joined(" / ", action["roles"], "role")
            )
        )
    if action["operation"]:
        about = {"notice_id": id, "notice_type": notice.type, "subject": notice.subject}
        used = {"operation": action["operation"], "actor": caller.name}
        await emit(tx, "ntf.notice.action_used", about | used)
    await mark(tx, caller, id, "read")
    return ActionResult(url=action["url"], operation=action["operation"])


def _unread(tx: Tx) -> sa.ColumnElement[bool]:
    return _UNREAD & (_n.expires_at > tx.now)


async def _find(tx: Tx, caller: Caller, id: UUID) -> Row:
    row = await tx.first(_ITEMS.where(_n.id == id, owned_by(caller)))
    if row is None:
        raise NotFound("There is no such notification.")
    return row


def _view(tx: Tx, row: Row) -> Notice:
    derived: dict[str, Any] = {
        "status": status_of(row, tx.now),
        "expires_at": None if row.expires_at == NEVER else row.expires_at,
        "actions": [
            action | {"url": None} if action["roles"] else action for action in row.actions
        ],
    }
    return Notice.model_validate(row._asdict() | derived)
