"""What a module imports to start approvals and send notices through NTF."""

from ntf_client.submissions import (
    SubmissionOutcome,
    read_outcome,
    read_outcome_async,
    submit,
    submit_async,
)

__all__ = ["SubmissionOutcome", "read_outcome", "read_outcome_async", "submit", "submit_async"]
