"""Which rule takes which command."""

from collections.abc import Callable

from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.commands import Command
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.commands import adding, decisions, proposals, questions, repairs, requests
from ntf.errors import Invalid
from ntf.phrases import Phrase

_RULES: dict[str, Callable[[Change, Command], None]] = {
    "approve": decisions.decide,
    "reject": decisions.decide,
    "send_back": decisions.decide,
    "add_approver": adding.add_approver,
    "watch": adding.watch,
    "unwatch": adding.unwatch,
    "ask": questions.ask,
    "answer": questions.answer,
    "withdraw_question": questions.withdraw,
    "edit": requests.revise,
    "resubmit": requests.revise,
    "withdraw": requests.withdraw,
    "cancel": requests.cancel,
    "reassign": repairs.reassign,
    "assign": repairs.assign,
    "retry_handler": repairs.retry_handler,
    "release_handler": repairs.release_handler,
    "dismiss_handler": repairs.dismiss_handler,
}


def apply(change: Change, command: Command) -> None:
    """Every rule checks first and changes after, so a refusal leaves the instance as it was."""
    check_complete(command)
    if change.instance.request_type == PROPOSAL:
        proposals.check(change, command)
    _RULES[command.command](change, command)


def check_complete(command: Command) -> None:
    if field := command.missing():
        action = "cut a line" if command.lines else command.command.replace("_", " ")
        problem = Phrase("is required to %(action)s", action=action)
        raise Invalid.field(field, problem, code=f"{field}_required")
