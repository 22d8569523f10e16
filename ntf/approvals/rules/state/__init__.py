"""An instance, as the rules see it and as `instances.state` stores it.

This is a stored format. No field may change its meaning. A new one needs a default and a test in
`Instance.format`, which keeps earlier releases off the instances whose field they would drop.
An instance that is not `extended` is stored in the first release's form: see `writing.formats`.
"""

from ntf.approvals.rules.state.instance import (
    Approval,
    EarlierApproval,
    Hold,
    Instance,
    PendingCallback,
    ReadsAs,
    Watcher,
)
from ntf.approvals.rules.state.lines import ApprovedLine, Group, GroupKey, LineId, approved_amount
from ntf.approvals.rules.state.open_steps import (
    OpenStep,
    Part,
    Question,
    QuestionStatus,
    Seat,
    Task,
    TaskStatus,
)
from ntf.approvals.rules.state.timeline import Entry, Kind

__all__ = [
    "Approval",
    "ApprovedLine",
    "EarlierApproval",
    "Entry",
    "Group",
    "GroupKey",
    "Hold",
    "Instance",
    "Kind",
    "LineId",
    "OpenStep",
    "Part",
    "PendingCallback",
    "Question",
    "QuestionStatus",
    "ReadsAs",
    "Seat",
    "Task",
    "TaskStatus",
    "Watcher",
    "approved_amount",
]
