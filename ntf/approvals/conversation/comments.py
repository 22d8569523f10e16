"""Comments. They decide nothing, so they stay out of the instance's state and stored timeline.

Whatever reads those cannot leak a private one: a search, a report, a workflow, an earlier release.
"""

from uuid import UUID

import sqlalchemy as sa
from pydantic import Field

from ntf.access.permissions import Caller, Grant, Permission
from ntf.approvals.commands import Files
from ntf.approvals.models import CommentView
from ntf.approvals.reading.standing import delegates_of
from ntf.approvals.reading.visibility import READABLE, viewer
from ntf.approvals.rules.change import describe
from ntf.approvals.rules.state import Instance
from ntf.approvals.tables import comments
from ntf.approvals.writing import store
from ntf.approvals.writing.callers import actor_of, command_id_of, require_writer
from ntf.attachments import attaching
from ntf.attachments.models import Place
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.directory import queries
from ntf.errors import Conflict, Forbidden, Invalid, NotFound
from ntf.ids import new_id
from ntf.outbox.entries import emit
from ntf.phrases import Phrase
from ntf.values import Model, PersonId, Remark

MAX_EACH = 200  # on a request, for each author, so that no refusal hints at private ones
_LATEST_SPEAKERS = 20

_SPEAKERS = sa.text(f"""
    SELECT actor FROM (
        SELECT actor, at FROM ntf.comments WHERE instance_id = :id
        UNION ALL
        SELECT actor, at FROM ntf.timeline
        WHERE instance_id = :id AND kind IN ('ASKED', 'ANSWERED')
    ) said GROUP BY actor ORDER BY max(at) DESC LIMIT {_LATEST_SPEAKERS}
""")


class NewComment(Model):
    text: Remark
    private: bool = Field(default=False, description="Hidden from the requester and initiator.")
    attachments: Files = Field(default=(), description="The ids of the caller's uploads.")
    actor: PersonId | None = Field(default=None, description="For whom a service speaks.")


async def add_comment(
    tx: Tx, caller: Caller, instance_id: UUID, given: NewComment, key: str | None = None
) -> CommentView:
    """`key` makes the call safe to repeat."""
    require_writer(caller)
    key = command_id_of(caller, key)
    found = await tx.first(READABLE, viewer(tx, caller) | {"id": instance_id})
    if found is None:
        raise NotFound("There is no such request.")
    author = await _author(tx, caller, instance_id, given.actor)
    loaded = await store.load(tx, found.request_type, found.subject)
    assert loaded and loaded.instance
    instance = loaded.instance
    if given.private and author in (instance.requester, instance.initiator):
        problem = Phrase("is not for the requester or the initiator, who never see such comments")
        raise Invalid.field("private", problem, code="own_request")

    said = {"actor": author, "comment": given.text, "private": given.private}
    said |= {"attachments": list(given.attachments)}
    here = comments.c.instance_id == instance_id
    if key and (first := await tx.first(comments.select().where(here, comments.c.key == key))):
        if any(first._mapping[name] != value for name, value in said.items()):
            raise Conflict("This key was used for another comment.", code="id_reused")
        return _view(first)
    if (
        await tx.scalar(sa.select(sa.func.count()).where(here, comments.c.actor == author))
        >= MAX_EACH
    ):
        message = Phrase("One person writes at most %(count)s comments here.", count=MAX_EACH)
        raise Conflict(message, code="too_many_comments")

    sender, private = attaching.Sender([author, caller.name]), given.private
    files = await attaching.in_comment(tx, sender, instance, given.attachments, private=private)
    await attaching.attach(tx, instance, files, Place.PRIVATE_COMMENT if private else Place.COMMENT)
    placed = {"instance_id": instance_id, "at": loaded.now, "revision": instance.revision}
    row = await tx.one(
        comments.insert().values(id=new_id(), key=key, **said, **placed).returning(comments)
    )
    # An admin reads events and may be the requester, so a private one's words stay out of it.
    told = {"comment_id": row.id, "people": await _listeners(tx, instance, private)}
    hidden: dict[str, object] = {"comment": None, "attachments": []} if private else {}
    about = describe(instance, loaded.registration.label)
    await emit(tx, "ntf.comment.added", about | said | told | hidden)
    return _view(row)


async def may_comment(tx: Tx, caller: Caller, instance_id: UUID) -> bool:
    """Whoever reads the request may, unless only a role that changes nothing lets them read it."""
    as_party = {"id": instance_id, "reads_all": caller.can(Permission.TENANT_MANAGE)}
    return await tx.first(READABLE, viewer(tx, caller) | as_party) is not None


async def _author(tx: Tx, caller: Caller, instance_id: UUID, actor: str | None) -> str:
    actor = actor_of(caller, actor)
    if caller.person:
        allowed = await may_comment(tx, caller, instance_id)
    else:
        allowed = actor is None or bool(await _taking_part(tx, instance_id, [actor]))
    if not allowed:
        message = Phrase(
            "%(person)s has no part in this request, and cannot comment.", person=actor
        )
        raise Forbidden(message, code="cannot_comment")
    return actor or caller.name


async def _taking_part(tx: Tx, instance_id: UUID, ids: list[str]) -> list[str]:
    found = []
    for person in (await queries.load(tx, ids)).values():
        grants = tuple(Grant(r.role, r.location or "", r.department or "") for r in person.roles)
        as_them = Caller(tx.tenant, person.id, grants=grants)
        if person.active and await may_comment(tx, as_them, instance_id):
            found.append(person.id)
    return found


async def _listeners(tx: Tx, instance: Instance, private: bool) -> list[str]:
    """Whoever filed it, can decide it now, or has spoken and may still read it."""
    speakers = await tx.scalars(_SPEAKERS, {"id": instance.id})
    people = {*await _taking_part(tx, instance.id, list(speakers))}
    people.update(task.assignee for task in instance.tasks)
    people.update(*(await delegates_of(tx, [instance.id])).values())
    parties = {instance.requester, instance.initiator}
    return sorted(people - parties if private else people | parties)


def _view(row: Row) -> CommentView:
    return CommentView.model_validate({**row._mapping, "text": row.comment})
