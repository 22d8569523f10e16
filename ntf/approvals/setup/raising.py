"""Who may raise a request of which type."""

import sqlalchemy as sa
from pydantic import Field

from ntf.access.permissions import ADMIN_ROLES, Caller, Permission
from ntf.approvals.setup import request_types
from ntf.approvals.setup.request_types import RequestType, TypeStatus
from ntf.db import Tx
from ntf.directory.tables import grants
from ntf.errors import Forbidden
from ntf.paging import Page, Paging
from ntf.phrases import Phrase


class TypeFilter(Paging):
    can_raise: bool | None = None


class ListedType(RequestType):
    can_raise: bool = Field(description="Whether to offer it to the caller for a new request.")


def may_raise(caller: Caller, type: RequestType) -> bool:
    """`raised_by` binds people. A service answers for whom it lets in."""
    return not caller.person or type.raised_by is None or any(map(caller.holds, type.raised_by))


def is_offered(caller: Caller, type: RequestType) -> bool:
    """Whether a person is shown the type, to raise it here or in its module."""
    return type.status is TypeStatus.LIVE and may_raise(caller, type)


async def check_may_raise(tx: Tx, caller: Caller, key: str) -> None:
    """An unknown or retired type is for the engine to refuse."""
    if type := await request_types.lookup(tx, key):
        request_types.check_owner(caller, type)
        _check_published(caller, type)
        _check_role(caller, type)


async def check_may_revise(tx: Tx, caller: Caller, key: str) -> None:
    """A new revision is raised anew, though its type need not be live any more."""
    type = await request_types.find(tx, key)
    request_types.check_owner(caller, type)
    _check_role(caller, type)


async def check_may_preview(tx: Tx, caller: Caller, key: str) -> None:
    """Also for a type that the person would raise in its module."""
    type = await request_types.find(tx, key)
    _check_published(caller, type)
    _check_role(caller, type)


async def known_roles(tx: Tx, type: RequestType) -> list[str]:
    """To choose `raised_by` from."""
    granted = await tx.scalars(sa.select(grants.c.role).distinct())
    return sorted({*granted, *ADMIN_ROLES, *(type.raised_by or ())})


async def list_types(tx: Tx, caller: Caller, filters: TypeFilter) -> Page[ListedType]:
    """Includes those that the caller cannot raise, since they may approve or delegate them."""
    sees_drafts = caller.can(Permission.INSTANCE_READ)
    listed = [
        ListedType(**dict(type), can_raise=_can_raise(caller, type))
        for type in await request_types.all_types(tx, after=filters.cursor)
        if sees_drafts or type.status is not TypeStatus.DRAFT
    ]
    wanted = [type for type in listed if filters.can_raise in (None, type.can_raise)]
    return filters.page(wanted[: filters.limit + 1], lambda type: type.key)


def _check_published(caller: Caller, type: RequestType) -> None:
    if caller.person and type.status is TypeStatus.DRAFT:
        raise Forbidden(
            Phrase("%(label)s is not published yet.", label=type.label), code="not_published"
        )


def _check_role(caller: Caller, type: RequestType) -> None:
    if not may_raise(caller, type):
        who = (
            Phrase("people with one of these roles: %(role)s", role=type.raised_by)
            if type.raised_by
            else Phrase("a service")
        )
        message = Phrase("%(label)s can be raised only by %(who)s.", label=type.label, who=who)
        raise Forbidden(message, code="may_not_raise", raised_by=type.raised_by)


def _can_raise(caller: Caller, type: RequestType) -> bool:
    if type.owner not in (None, caller.service):
        return False
    if caller.person:
        return is_offered(caller, type)
    return caller.can(Permission.INSTANCE_WRITE) and type.status is not TypeStatus.RETIRED
