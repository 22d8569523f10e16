"""Who consumes each kind of outbox entry."""

from ntf.deliveries import queue
from ntf.deliveries.starting import start_batches
from ntf.notices.sending.progress import note_reports
from ntf.outbox.entries import EVENT
from ntf.outbox.relay import Consumer
from ntf.webhooks.messages import fan_out

CONSUMERS: dict[str, list[Consumer]] = {
    EVENT: [
        # subscriptions
        # webhooks
        fan_out,
        note_reports,
    ],
    # approvals
    # notices
    # deliveries
    queue.OUTBOX_KIND: [start_batches],
}
