"""The life of one request in the stand-in. A contract test holds it to NTF's own."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import uuid4

from ntf_client.calls import Refused
from ntf_client.payloads import ApprovedLine, Callback, OpenTask, Result, Status
from ntf_client.testing.inputs import Command, Cut, Lines, Start, refusal

_DECISIONS = {"approve": Status.APPROVED, "reject": Status.REJECTED, "send_back": Status.SENT_BACK}


class Call(NamedTuple):
    handler: str
    callback: Callback


class Request:
    """Every command checks first and changes after, so a refusal leaves it as it was."""

    def __init__(self, start: Start, steps: list[list[str]], lines: Lines | None) -> None:
        self.start = start
        self.status = Status.RUNNING
        self.calls_owed: list[Call] = []
        self.calls_made: list[Call] = []
        self.handler_error: str | None = None
        self._id = str(uuid4())
        self._steps, self._declared_lines = steps, lines
        self._revision = 0
        self._context = start.context
        self._lines: list[ApprovedLine] | None = None
        self._ahead: list[list[str]] = []  # The steps that have yet to open.
        self._tasks: dict[str, str] = {}  # The open ones' ids, by assignee.
        self._task_ids: set[str] = set()
        self._decided_by: set[str] = set()
        self._receipts: dict[str | None, tuple[Start | Command, Refused | None]] = {
            start.command_id: (start, None)
        }
        self._revise(start.context)

    @property
    def done(self) -> bool:
        return self.status.final and (self.handler_error is not None or not self.calls_owed)

    def result(self) -> Result:
        return Result(instance_id=self._id, status=self.status, handler_error=self.handler_error)

    def open_tasks(self) -> list[OpenTask]:
        step = len(self._steps) - len(self._ahead)
        return [
            OpenTask(id=id, assignee=assignee, step=step, revision=self._revision)
            for assignee, id in self._tasks.items()
        ]

    def act(self, command: Command) -> None:
        """A repeat of a `command_id` changes nothing, and a refusal is repeated too."""
        if command.command_id is None or command.command_id not in self._receipts:
            self._receipts[command.command_id] = command, self._attempt(command)
        first, refused = self._receipts[command.command_id]
        if first != command:
            raise refusal(409, "id_reused", "This command_id was used for another command.")
        if refused:
            raise refused

    def _attempt(self, command: Command) -> Refused | None:
        try:
            if command.command in _DECISIONS:
                self._decide(command)
            else:
                self._move(command)
        except Refused as refused:
            return refused
        return None

    def _decide(self, command: Command) -> None:
        outcome = _DECISIONS[command.command]
        plain_approval = outcome is Status.APPROVED and not command.lines
        if not (plain_approval or (command.comment or "").strip()):
            raise refusal(422, "comment_required", "comment: is required")
        self._check_task(command.actor, str(command.task_id or ""))
        self._cut(command.lines)
        self._decided_by.add(command.actor)
        if outcome is Status.APPROVED:
            self._advance(command)
        else:
            self._finish(outcome, command)

    def _check_task(self, actor: str, task_id: str) -> None:
        if task_id and task_id not in self._task_ids:
            raise refusal(404, "not_found", "This request has no such task.")
        if not self._tasks or (task_id and task_id not in self._tasks.values()):
            raise refusal(409, "task_closed", "This task is closed.")
        if not task_id and (self._revision > 1 or actor in self._decided_by):
            message = f"The request was revised or has had {actor}'s decision, so name the task_id."
            raise refusal(409, "task_id_required", message)
        own = self._tasks.get(actor)
        if actor == self.start.requester or (own and task_id and task_id != own):
            raise refusal(403, "not_eligible", f"{actor} cannot decide this.")
        if own is None:
            raise refusal(403, "not_an_approver", f"This task is not {actor}'s to decide.")

    def _cut(self, cuts: list[Cut]) -> None:
        if cuts and not (self._declared_lines and self._declared_lines.adjustable):
            raise refusal(422, "not_adjustable", "lines: cannot be cut in this step")
        lines = {str(line.id): line for line in self._lines or ()}
        for cut in cuts:
            if str(cut.id) not in lines:
                raise refusal(422, "unknown_line", f"lines: there is no line {cut.id!r}")
            if cut.amount > lines[str(cut.id)].approved:
                raise refusal(422, "amount_raised", f"lines: the line {cut.id!r} cannot go up")
        for cut in cuts:
            lines[str(cut.id)].approved = cut.amount

    def _move(self, command: Command) -> None:
        move, until = command.command, self.start.cancellable_until
        if move == "edit" and command.context is None:
            raise refusal(422, "context_required", "context: is required to edit")
        if command.actor not in self.start.parties:
            message = f"Only the requester or the initiator can {move} this, not {command.actor}."
            raise refusal(403, "not_the_requester", message)
        if move == "cancel" and self.status is Status.APPROVED:
            if until is None or datetime.now(UTC) > until:
                raise refusal(409, "not_cancellable", "The request can no longer be cancelled.")
        elif self.status.final:
            raise refusal(409, "instance_closed", f"The request is already {self.status.lower()}.")
        elif move == "cancel":
            raise refusal(409, "not_approved", "The request is not approved yet; withdraw it.")
        elif move == "resubmit" and self.status is not Status.SENT_BACK:
            raise refusal(409, "not_sent_back", "Only a request that was sent back is resubmitted.")

        if move in ("withdraw", "cancel"):
            self._finish(Status.CANCELLED, command)
        else:
            self._revise(self._context if command.context is None else command.context)

    def _revise(self, context: dict[str, Any]) -> None:
        self._lines = _lines_in(context, self._declared_lines) if self._declared_lines else None
        self._context, self._ahead = context, list(self._steps)
        self._revision += 1
        self._advance(None)

    def _advance(self, approval: Command | None) -> None:
        if not self._ahead:
            self._finish(Status.APPROVED, approval)
            return
        approvers = [person for person in self._ahead.pop(0) if person != self.start.requester]
        self._tasks = {person: str(uuid4()) for person in approvers}
        self._task_ids.update(self._tasks.values())
        self.status = Status.RUNNING if approvers else Status.BLOCKED

    def _finish(self, status: Status, command: Command | None) -> None:
        # Cancelling an approved request must undo what was paid, so it has the lines too.
        lines = self._lines if Status.APPROVED in (status, self.status) else None
        self.status, self._tasks = status, {}
        callback = Callback(
            callback_id=str(uuid4()),
            tenant=self.start.tenant,
            instance_id=self._id,
            request_type=self.start.request_type,
            subject=self.start.subject,
            revision=self._revision,
            context=self._context,
            actor=command.actor if command else None,
            comment=command.comment if command else None,
            requester=self.start.requester,
            approved_lines=lines,
            approved_amount=None if lines is None else sum((x.approved for x in lines), Decimal()),
        )
        self.calls_owed.append(Call(f"on_{status.lower()}", callback))


def _lines_in(context: dict[str, Any], declared: Lines) -> list[ApprovedLine]:
    items = context.get(declared.field)
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise refusal(422, "invalid", f"context.{declared.field}: must be a list of lines")
    lines: dict[str, ApprovedLine] = {}
    for number, item in enumerate(items, 1):
        id, amount = item.get(declared.id) if declared.id else number, item.get(declared.amount)
        if type(id) not in (str, int) or type(amount) not in (int, float):
            raise refusal(422, "invalid", f"Line {number} needs an id, and a number as its amount.")
        if str(id) in lines:
            raise refusal(422, "duplicate_line", f"Line {number} has an earlier line's id.")
        lines[str(id)] = ApprovedLine(id=id, claimed=amount, approved=amount)
    return list(lines.values())
