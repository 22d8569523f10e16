"""Reading questions."""

from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.models import QuestionView
from ntf.approvals.reading.visibility import MAY_READ, WITH_VISIBILITY, viewer
from ntf.db import Tx
from ntf.errors import NotFound
from ntf.paging import Page, Paging

# Of a question `q`. Its words are stored once, in the timeline.
WORDS = ", ".join(
    f"""(SELECT comment FROM ntf.timeline
         WHERE instance_id = q.instance_id AND question_id = q.id AND kind = '{kind}') AS {name}"""
    for kind, name in (("ASKED", "text"), ("ANSWERED", "answer"))
)
_SELECT = f"""
    SELECT q.*, {WORDS}, i.request_type, i.subject, i.title, i.requester,
        (SELECT label FROM ntf.request_types WHERE key = i.request_type)
    FROM ntf.questions q, LATERAL (SELECT * FROM ntf.instances WHERE id = q.instance_id OFFSET 0) i
"""
_BY_ID = sa.text(f"{WITH_VISIBILITY} {_SELECT} WHERE q.id = :id AND {MAY_READ}")
_OPEN = "q.person = :me AND q.closed_at IS NULL"
_WAITING = sa.text(f"""
    {_SELECT} WHERE {_OPEN} AND i.request_type = coalesce(:type, i.request_type) AND q.id > :after
    ORDER BY q.id LIMIT :limit
""")
_COUNT = sa.text(f"SELECT count(*) FROM ntf.questions q WHERE {_OPEN}")


async def get_question(tx: Tx, caller: Caller, question_id: UUID) -> QuestionView:
    """Open or closed, for anyone who may read its request."""
    row = await tx.first(_BY_ID, viewer(tx, caller) | {"id": question_id})
    if row is None:
        raise NotFound("There is no such question.")
    return QuestionView.model_validate(row._mapping)


async def list_questions(
    tx: Tx, caller: Caller, paging: Paging, request_type: str | None = None
) -> Page[QuestionView]:
    """Those that wait for the caller's answer, longest waiting first."""
    page = {"after": paging.cursor_id() or UUID(int=0), "limit": paging.limit + 1}
    rows = await tx.all(_WAITING, page | {"me": caller.require_person(), "type": request_type})
    found = [QuestionView.model_validate(row._mapping) for row in rows]
    return paging.page(found, lambda question: question.id)


async def count_questions(tx: Tx, caller: Caller) -> int:
    return int(await tx.scalar(_COUNT, {"me": caller.require_person()}))
