# Every tenant has these. Whoever caused an event is not told of it, unless it was automatic.

- {id: task-created, event_type: ntf.task.created, notice_type: ntf.task_assigned, recipients: [approvers]}
- {id: task-reminded, event_type: ntf.task.reminded, notice_type: ntf.task_reminder, recipients: [approvers]}
- {id: task-escalated, event_type: ntf.task.escalated, notice_type: ntf.task_escalated, recipients: [approvers]}
- {id: task-reassigned, event_type: ntf.task.reassigned, notice_type: ntf.task_reassigned, recipients: [approvers]}
- {id: task-delegated, event_type: ntf.task.delegated, notice_type: ntf.task_delegated, recipients: [approvers]}
- {id: task-resumed, event_type: ntf.task.resumed, notice_type: ntf.task_resumed, recipients: [approvers]}

- id: tasks-handed-over
  event_type: ntf.handover.completed
  notice_type: ntf.tasks_handed_over
  recipients: [{field: person}]

- id: delegation-started
  event_type: ntf.delegation.started
  notice_type: ntf.delegation_started
  recipients: [{field: delegate}]

- id: delegation-reduced
  event_type: ntf.delegation.reduced
  notice_type: ntf.delegation_reduced
  recipients: [{field: delegate}, {field: delegator}]

- id: delegation-ended
  event_type: ntf.delegation.ended
  notice_type: ntf.delegation_ended
  recipients: [{field: delegate}, {field: delegator}]

- id: filed-on-behalf
  event_type: ntf.instance.started
  notice_type: ntf.request_filed
  recipients: [requester]
  condition: initiator != requester

- id: request-decided
  event_type: ntf.instance.completed
  notice_type: ntf.request_decided
  recipients: [requester, initiator]

# When a colleague decides, the other approvers' notices just withdraw. These endings are surprises.
- id: request-closed
  event_type: ntf.instance.completed
  notice_type: ntf.request_closed
  recipients: [approvers]
  condition: status == "CANCELLED" || (auto && actor == null)

- {id: step-approved, event_type: ntf.instance.step_approved, notice_type: ntf.step_approved, recipients: [{field: people}]}
- {id: watcher-added, event_type: ntf.instance.watcher_added, notice_type: ntf.watching, recipients: [{field: person}]}
- {id: watched-decided, event_type: ntf.instance.completed, notice_type: ntf.watched_decided, recipients: [{field: watchers}]}

- id: request-sent-back
  event_type: ntf.instance.sent_back
  notice_type: ntf.request_sent_back
  recipients: [requester, initiator]

- id: request-cut
  event_type: ntf.instance.adjusted
  notice_type: ntf.request_cut
  recipients: [requester, initiator]

- id: request-revised
  event_type: ntf.instance.revised
  notice_type: ntf.request_revised
  recipients: [requester]

- {id: comment-added, event_type: ntf.comment.added, notice_type: ntf.comment_added, recipients: [{field: people}]}
- {id: question-asked, event_type: ntf.question.asked, notice_type: ntf.question_asked, recipients: [{field: person}]}
- {id: question-answered, event_type: ntf.question.answered, notice_type: ntf.question_answered, recipients: [approvers]}

- id: question-unanswered
  event_type: ntf.question.closed
  notice_type: ntf.question_unanswered
  recipients: [approvers]
  condition: question_status == "PERSON_LEFT"

- id: request-refused
  event_type: ntf.instance.refused
  notice_type: ntf.request_refused
  recipients: [requester, initiator]

# That it was approved, the proposer hears as of any request.
- id: proposal-failed
  event_type: ntf.proposal.finished
  notice_type: ntf.proposal_failed
  recipients: [requester, approvers]
  condition: reason != null

- {id: request-blocked, event_type: ntf.instance.blocked, notice_type: ntf.request_blocked, recipients: [admins]}
- {id: requests-blocked, event_type: ntf.handover.blocked, notice_type: ntf.requests_blocked, recipients: [admins]}
- {id: request-stuck, event_type: ntf.instance.stuck, notice_type: ntf.request_stuck, recipients: [admins]}
- {id: handler-failed, event_type: ntf.handler.failed, notice_type: ntf.handler_failed, recipients: [admins]}
- {id: handler-held, event_type: ntf.handler.held, notice_type: ntf.handler_held, recipients: [admins]}
- {id: command-failed, event_type: ntf.command.failed, notice_type: ntf.command_failed, recipients: [admins]}
- {id: work-parked, event_type: ntf.outbox.parked, notice_type: ntf.work_parked, recipients: [admins]}

# Only owners manage webhooks.
- id: webhook-failed
  event_type: ntf.webhook.failed
  notice_type: ntf.webhook_failed
  recipients: [{role: org_owner}]

- id: channel-misconfigured
  event_type: ntf.channel.misconfigured
  notice_type: ntf.channel_misconfigured
  recipients: [admins]

- id: channel-warning
  event_type: ntf.channel.warning
  notice_type: ntf.channel_warning
  recipients: [admins]

- id: channel-account-down
  event_type: ntf.channel.account_down
  notice_type: ntf.channel_account_down
  recipients: [admins]

- id: channel-cap-reached
  event_type: ntf.channel.cap_reached
  notice_type: ntf.channel_cap_reached
  recipients: [admins]

- id: channel-failing
  event_type: ntf.channel.failing
  notice_type: ntf.channel_failing
  recipients: [admins]

# No shipped type is REQUIRED, so an alert that fails raises no further alert.
- id: message-failed
  event_type: ntf.message.failed
  notice_type: ntf.message_failed
  recipients: [admins]
  condition: required
