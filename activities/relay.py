"""Who consumes each kind of outbox entry."""

from ntf.approvals.background import handover, submissions
from ntf.approvals.background.delegations import announce_delegations
from ntf.approvals.delegations.operations import DELEGATION_BEGINS, REACH_CHANGES
from ntf.approvals.proposals.applying import finish_proposals
from ntf.approvals.writing import signals
from ntf.approvals.writing.engine import PROPOSAL_ENDED
from ntf.chat import messages as chat_messages
from ntf.chat.updates import check_messages
from ntf.deliveries import queue
from ntf.deliveries.starting import start_batches
from ntf.directory.changes import CONTACT_CHANGED, DIRECTORY_CHANGED, TIMING_CHANGED
from ntf.erasure import histories
from ntf.notices.intake import delegates, fanout, submitted
from ntf.notices.planning import holds
from ntf.notices.sending import progress
from ntf.outbox.entries import EVENT
from ntf.outbox.relay import Consumer
from ntf.tenants import suspension
from ntf.webhooks.messages import fan_out

APPROVAL_CONSUMERS: dict[str, list[Consumer]] = {
    submissions.OUTBOX_KIND: [submissions.start_submitted],
    signals.REFRESH: [signals.relay],
    signals.OUTBOX_KIND: [signals.relay],
    DIRECTORY_CHANGED: [chat_messages.follow_delegates, handover.follow_directory],
    handover.OUTBOX_KIND: [handover.carry_on],
    DELEGATION_BEGINS: [announce_delegations],
    PROPOSAL_ENDED: [finish_proposals],
    histories.OUTBOX_KIND: [histories.delete_histories],
    suspension.RESUMED: [suspension.wake_workflows],
}
# The worker adds `queue.FIRST_ATTEMPT`, whose sends outlive the relay's transaction.
DELIVERY_CONSUMERS: dict[str, list[Consumer]] = {
    EVENT: [fanout.consume_events, fan_out, progress.note_reports, chat_messages.follow_events],
    REACH_CHANGES: [delegates.withdraw_lost_tasks, chat_messages.follow_delegates],
    CONTACT_CHANGED: [chat_messages.follow_contacts],
    chat_messages.CHECK: [check_messages],
    submitted.OUTBOX_KIND: [submitted.consume_requests],
    TIMING_CHANGED: [holds.follow_changes],
    progress.OUTBOX_KIND: [progress.note_reports],
    queue.WORKFLOW: [start_batches],
}
