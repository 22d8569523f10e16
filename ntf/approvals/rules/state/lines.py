"""What a request's lines come to: by group, and after cuts."""

from dataclasses import dataclass

from ntf.values.amounts import Number, total

GroupKey = str | int | bool
LineId = str | int


@dataclass(frozen=True)
class Group:
    """The lines that share a value of the field that a step is `per`."""

    key: GroupKey
    amount: Number


@dataclass(frozen=True)
class ApprovedLine:
    id: LineId
    claimed: Number
    approved: Number


def approved_amount(lines: list[ApprovedLine] | None) -> Number | None:
    return None if lines is None else total(line.approved for line in lines)
