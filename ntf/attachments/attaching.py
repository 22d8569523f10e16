"""Attaching files to a request, through its context or a comment. Only their uploader can."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from ntf.approvals.rules.state import Instance
from ntf.attachments.models import Place
from ntf.attachments.rules import MAX_PER_REQUEST, id_in
from ntf.attachments.tables import attachment_uses, attachments
from ntf.db import Tx
from ntf.db.engine import Row
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.schemas import texts_with_format

FORMAT = "attachment"


@dataclass(frozen=True)
class Sender:
    """Whose uploads a command may attach, by the names that the timeline uses."""

    names: Collection[str | None]
    # Temporal does not say which module is calling.
    any_service: bool = False

    def uploaded(self, uploader: str) -> bool:
        return uploader in self.names or (self.any_service and uploader.startswith("service:"))


async def in_context(
    tx: Tx,
    sender: Sender,
    instance: Instance,
    schema: dict[str, Any] | None,
    edited: Mapping[str, Any] | None = None,
) -> set[UUID]:
    """The files of a new request, or of the revision that `edited` would make, for `attach`."""
    context = instance.context if edited is None else edited
    text, before = json.dumps(context), "" if edited is None else json.dumps(instance.context)
    uses = () if edited is None else await _uses(tx, instance)
    # Whatever the schema now says of their fields, and whoever makes this edit.
    shared = {use.attachment_id for use in uses if use.place == Place.CONTEXT}
    files = {id for id in shared if str(id) in text}
    if text != before and f'"{FORMAT}"' in json.dumps(schema):
        named = await budget.run(lambda: texts_with_format(schema, context, FORMAT, "context"))
        new = {field: value for field, value in named.items() if id_in(value) not in files}
        own = await _lock_own(tx, sender, new.values())
        for field, value in new.items():
            # What the last revision had already, such as a file since erased, is not held
            # against this one.
            if id_in(value) not in own and json.dumps(value) not in before:
                raise _not_theirs(field)
        files |= own
    _check_count("context", files | {u.attachment_id for u in uses if u.place == Place.COMMENT})
    return files


async def in_comment(
    tx: Tx, sender: Sender, instance: Instance, ids: Sequence[UUID], *, private: bool = False
) -> set[UUID]:
    """The files of a comment or an answer, for `attach`. Call it under the instance's lock."""
    if not ids:
        return set()
    own = await _lock_own(tx, sender, map(str, ids))
    for number, id in enumerate(ids):
        if id not in own:
            raise _not_theirs(f"attachments.{number}")
    # A refusal must not tell the requester how many files are hidden from them.
    counted = {
        use.attachment_id
        for use in await _uses(tx, instance)
        if (use.place != Place.CONTEXT or use.revision == instance.revision)
        and (use.place != Place.PRIVATE_COMMENT or private)
    }
    _check_count("attachments", own | counted)
    return own


async def attach(
    tx: Tx, instance: Instance, ids: Collection[UUID], place: Place = Place.CONTEXT
) -> None:
    if ids:
        where = {"instance_id": instance.id, "revision": instance.revision, "place": place}
        uses = [where | {"attachment_id": id} for id in ids]
        await tx.execute(insert(attachment_uses).on_conflict_do_nothing(), uses)
        keeping = attachments.update().where(attachments.c.id.in_(ids))
        await tx.execute(keeping.values(expires_at=None))


async def _uses(tx: Tx, instance: Instance) -> Sequence[Row]:
    return await tx.all(sa.select(attachment_uses).filter_by(instance_id=instance.id))


async def _lock_own(tx: Tx, sender: Sender, texts: Iterable[str]) -> set[UUID]:
    """The lock keeps expiry and erasure off a file until it is attached."""
    if not (ids := set(filter(None, map(id_in, texts)))):
        return set()
    query = sa.select(attachments.c.id, attachments.c.uploader).where(
        attachments.c.id.in_(ids),
        attachments.c.expires_at.is_(None) | (attachments.c.expires_at > tx.now),
    )
    found = await tx.all(query.order_by(attachments.c.id).with_for_update())
    return {id for id, uploader in found if uploader and sender.uploaded(uploader)}


def _not_theirs(field: str) -> Invalid:
    """The same for someone else's file as for none, so that it reveals nothing."""
    problem = Phrase("is not a file that you uploaded, or it has expired; upload it again")
    return Invalid.field(field, problem, code="unknown_attachment")


def _check_count(field: str, files: Collection[UUID]) -> None:
    if len(files) > MAX_PER_REQUEST:
        problem = Phrase("a request takes at most %(count)s files", count=MAX_PER_REQUEST)
        raise Invalid.field(field, problem, code="too_many_attachments")
