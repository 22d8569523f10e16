"""Approving less of a line than was claimed."""

from collections.abc import Collection
from dataclasses import replace

from ntf.approvals.commands import Cut
from ntf.approvals.rules.change import Change
from ntf.approvals.rules.routing.expressions import Expressions, Filing
from ntf.approvals.rules.state import ApprovedLine, LineId, OpenStep
from ntf.errors import Invalid
from ntf.phrases import Phrase
from ntf.values import amounts


def share_of(change: Change, at: OpenStep) -> list[LineId]:
    """The lines that a step's approvers answer for."""
    expressions, per = Expressions.of(change.facts, Filing.of(change.instance)), change.step(at).per
    lines = expressions.groups(per)[at.group] if per and at.group else expressions.lines
    return [line.id for line in lines]


def may_cut(change: Change, at: OpenStep) -> bool:
    lines = change.instance.lines
    return change.step(at).can_adjust and lines is not None and lines.adjustable


def check(change: Change, at: OpenStep, cuts: Collection[Cut]) -> list[ApprovedLine]:
    """The lines that these would lower. One bad line refuses them all."""
    if not cuts:
        return []
    if not may_cut(change, at):
        raise Invalid.field("lines", Phrase("cannot be cut in this step"), code="not_adjustable")
    standing = {str(line.id): line for line in change.instance.approved_lines or ()}
    share, seen, lowered = set(share_of(change, at)), set(), []
    for index, cut in enumerate(cuts):
        place, name = f"lines.{index}", str(cut.id)
        if (line := standing.get(name)) is None:
            problem = Phrase("there is no line %(name)r", name=name)
            raise Invalid.field(f"{place}.id", problem, code="unknown_line")
        if line.id not in share:
            problem = Phrase("the line %(name)r is in another approver's share", name=name)
            raise Invalid.field(f"{place}.id", problem, code="line_not_in_group")
        if name in seen:
            problem = Phrase("the line %(name)r is given twice", name=name)
            raise Invalid.field(f"{place}.id", problem, code="duplicate_line")
        if amounts.exact(cut.amount) > amounts.exact(line.approved):
            problem = Phrase(
                "the line %(name)r stands at %(amount)s, and cannot go up",
                name=name,
                amount=line.approved,
            )
            raise Invalid.field(f"{place}.amount", problem, code="amount_raised")
        seen.add(name)
        lowered += [replace(line, approved=cut.amount)] if cut.amount != line.approved else []
    return lowered


def make(change: Change, lowered: list[ApprovedLine]) -> None:
    by_id, instance = {line.id: line for line in lowered}, change.instance
    instance.approved_lines = [by_id.get(line.id, line) for line in instance.approved_lines or ()]
