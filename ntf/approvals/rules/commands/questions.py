"""Asking about a request without sending it back, and answering."""

from datetime import timedelta

from ntf.approvals.commands import Command
from ntf.approvals.rules import steps
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands.decisions import open_task
from ntf.approvals.rules.pauses import Pause
from ntf.approvals.rules.state import Kind, Question, QuestionStatus, ReadsAs, Seat
from ntf.errors import Conflict, Forbidden, Invalid
from ntf.ids import new_id
from ntf.phrases import Phrase

MAX_OPEN = 5  # for a seat


def ask(change: Change, command: Command) -> None:
    instance, actor = change.instance, command.actor
    if actor is None:
        raise Invalid.field("actor", Phrase("is required"), code="actor_required")
    at, seat, task = open_task(instance, command.task_id)
    if (via := change.able(task).get(actor)) is None:
        message = Phrase("This task is not %(person)s's to decide.", person=actor)
        raise Forbidden(message, code="not_an_approver")
    person = command.to or instance.requester
    _check_may_be_asked(change, person, actor)
    if len(seat.questions) >= MAX_OPEN:
        message = Phrase(
            "%(count)s questions are open already. Wait for an answer, or withdraw one.",
            count=MAX_OPEN,
        )
        raise Conflict(message, code="too_many_questions")

    instance.extended = True
    if not seat.questions:
        _stop_clock(change, seat)
    question = Question(new_id(), task.id, actor, person, change.now, command.command_id)
    seat.questions.append(question)
    change.let_read(person, ReadsAs.ASKED)
    acting_for = None if actor == task.assignee else task.assignee
    said = {"actor": actor, "acting_for": acting_for, "comment": command.comment}
    about = {"question_id": question.id, "person": person, "source": change.source}
    change.record(Kind.ASKED, at, **said, **about, via=via)
    change.announce_question("ntf.question.asked", question, task, **said)
    steps.reroute(change)


def answer(change: Change, command: Command) -> None:
    """A service may answer in its own name, as when the module knows the fact."""
    seat, question = _open_question(change, command)
    if command.actor is not None:
        if command.actor != question.person:
            message = Phrase("Only %(person)s can answer this question.", person=question.person)
            raise Forbidden(message, code="not_asked")
        if not change.facts.active(command.actor):
            raise Forbidden(Phrase("%(person)s is not active", person=command.actor))
    said = {"actor": command.by, "comment": command.comment, "attachments": command.attachments}
    change.close_question(seat, question, QuestionStatus.ANSWERED, **said)
    steps.reroute(change)


def withdraw(change: Change, command: Command) -> None:
    """The task's holder may too, since a delegate who asked may be gone."""
    seat, question = _open_question(change, command)
    if command.actor not in (question.asker, seat.task(question.task_id).assignee):
        message = Phrase("Only %(person)s can withdraw this question.", person=question.asker)
        raise Forbidden(message, code="not_the_asker")
    change.close_question(seat, question, QuestionStatus.WITHDRAWN, actor=command.actor)
    steps.reroute(change)


def _check_may_be_asked(change: Change, person: str, asker: str) -> None:
    if person not in change.facts.people:
        problem = Phrase("there is no person %(name)r", name=person)
        raise Invalid.field("to", problem, code="unknown_person")
    if not change.facts.active(person):
        problem = Phrase("%(person)s is not active", person=person)
        raise Invalid.field("to", problem, code="inactive_person")
    if person == asker:
        raise Invalid.field("to", Phrase("must be someone other than you"), code="own_question")


def _stop_clock(change: Change, seat: Seat) -> None:
    """For all the time that the seat has left to pause. The last answer cuts that short."""
    allowed = timedelta(hours=change.facts.settings.questions_max_pause_hours)
    left = allowed - sum((pause.end - pause.start for pause in seat.pauses), timedelta())
    if left > timedelta():
        seat.pauses.append(Pause(change.now, change.now + left))


def _open_question(change: Change, command: Command) -> tuple[Seat, Question]:
    for seat in change.instance.open_seats:
        for question in seat.questions:
            if question.id == command.question_id:
                return seat, question
    message = Phrase("This question is over: it was answered or withdrawn, or its task has closed.")
    raise Conflict(message, code="question_closed")
