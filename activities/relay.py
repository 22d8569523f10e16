"""Who consumes each kind of outbox entry."""

from ntf.outbox.entries import EVENT
from ntf.outbox.relay import Consumer

CONSUMERS: dict[str, list[Consumer]] = {
    EVENT: [
        # subscriptions
        # webhooks
    ],
    # approvals
    # notices
    # deliveries
}
