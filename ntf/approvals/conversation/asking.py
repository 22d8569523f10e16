"""Asking, answering and withdrawing, for the API and the console. A service names its `actor`."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.commands import Command
from ntf.approvals.conversation.questions import get_question
from ntf.approvals.models import QuestionView
from ntf.approvals.tables import questions
from ntf.approvals.writing.actions import Actions
from ntf.approvals.writing.callers import actor_of, command_id_of, command_of, require_writer
from ntf.approvals.writing.engine import Engine
from ntf.db import Tx
from ntf.ids import new_id


async def ask(
    actions: Actions, task_id: UUID, text: str, to: str | None = None, actor: str | None = None
) -> QuestionView:
    key = actions.key or new_id().hex

    async def prepare(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
        require_writer(caller)
        engine = await actions.engine_of_task(tx, caller, task_id)
        said = {"task_id": task_id, "to": to, "comment": text, "actor": actor_of(caller, actor)}
        return engine, command_of(caller, key, command="ask", **said)

    instance, _ = await actions.carry_out(prepare)
    # A repeat changes nothing, so only the command's id says which question it made.
    async with actions.session() as (tx, caller):
        made = {"instance_id": instance.id, "command_id": command_id_of(caller, key)}
        id = await tx.scalar(sa.select(questions.c.id).filter_by(**made))
    return next(question for question in instance.questions if question.id == id)


async def answer(
    actions: Actions, id: UUID, text: str, files: Sequence[UUID] = (), actor: str | None = None
) -> QuestionView:
    said = {"comment": text, "attachments": files or None}
    return await _close(actions, id, actor, command="answer", **said)


async def withdraw(actions: Actions, id: UUID, actor: str | None = None) -> QuestionView:
    return await _close(actions, id, actor, command="withdraw_question")


async def _close(actions: Actions, id: UUID, actor: str | None, **said: Any) -> QuestionView:
    async def prepare(tx: Tx, caller: Caller) -> tuple[Engine, Command]:
        require_writer(caller)
        question, by = await get_question(tx, caller, id), actor_of(caller, actor)
        engine = Engine(tx, question.request_type, question.subject, actions.source)
        return engine, command_of(caller, actions.key, question_id=id, actor=by, **said)

    instance, _ = await actions.carry_out(prepare)
    return next(question for question in instance.questions if question.id == id)
