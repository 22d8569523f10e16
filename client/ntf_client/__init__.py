"""What a module imports to start approvals and send notices through NTF."""

from ntf_client.approvals import Approvals
from ntf_client.callbacks import handlers
from ntf_client.calls import OutcomeUnknown, Refused
from ntf_client.payloads import ApprovedLine, Callback, OpenTask, Result, Status
from ntf_client.submissions import (
    SubmissionOutcome,
    read_outcome,
    read_outcome_async,
    submit,
    submit_async,
)

__all__ = [
    "Approvals",
    "ApprovedLine",
    "Callback",
    "OpenTask",
    "OutcomeUnknown",
    "Refused",
    "Result",
    "Status",
    "SubmissionOutcome",
    "handlers",
    "read_outcome",
    "read_outcome_async",
    "submit",
    "submit_async",
]
