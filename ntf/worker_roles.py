"""The kinds of work that a worker can be confined to."""

from enum import StrEnum


class WorkerRole(StrEnum):
    APPROVALS = "approvals"  # Their workflows, timers and handlers, and scheduled upkeep.
    DELIVERIES = "deliveries"  # Planning notices, and sending them and webhooks.
