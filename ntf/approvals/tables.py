import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

People = sa.ARRAY(sa.Text)

request_types = tenant_table(
    "request_types",
    required("key"),
    required("label"),
    optional("owner"),  # the service that registered it; null for a self-service type
    optional("context_schema", sa.JSON(none_as_null=True)),  # not jsonb: forms keep its order
    optional("handler_task_queue"),
    required("handlers", sa.ARRAY(sa.Text)),
    optional("url"),
    optional("raised_by", sa.ARRAY(sa.Text)),  # roles; null for anyone
    optional("cancel_window", sa.JSON(none_as_null=True)),
    optional("lines", Json),
    optional("owned_since", Timestamp),
    # Null until a version is published. The default is for the first release's inserts.
    sa.Column("live_from", sa.Date, server_default="1970-01-01"),
    sa.Column("draft", sa.Boolean, nullable=False, server_default="false"),  # while not live
    optional("retired_at", Timestamp),
    key=("key",),
)

chains = tenant_table(
    "chains",
    required("request_type"),
    required("version", sa.Integer),
    required("chain", Json),
    required("created_at", Timestamp),
    required("created_by"),
    optional("published_at", Timestamp),  # null for a draft
    optional("effective_on", sa.Date),  # null for a draft, and once cancelled
    optional("cancelled_at", Timestamp),
    key=("request_type", "version"),
)

# `state` is the record. The columns after it are copies, for lists and reports.
instances = tenant_table(
    "instances",
    required("id", sa.Uuid),
    required("request_type"),
    required("subject"),
    required("state", Json),
    required("requester"),
    required("initiator"),
    optional("title"),
    required("version", sa.Integer),
    required("status"),
    required("stuck", sa.Boolean),
    required("handler_failed", sa.Boolean),
    required("needs_workflow", sa.Boolean),
    required("barred", People),  # who may not act as a delegate in any open step
    optional("barred_by_step", Json),  # and who may not in some: [{step, key, barred}]
    required("concerns", People),  # whose change in the directory may move the open step
    required("created_at", Timestamp),
    optional("closed_at", Timestamp),
    optional("format", sa.SmallInteger),  # of `state`; the first release leaves it null
    optional("by_person", sa.Boolean),  # not by a service; the first release does not say
    optional("handler_held", sa.Boolean),
    sa.UniqueConstraint("tenant", "request_type", "subject"),
    sa.Index("instances_by_requester", "tenant", "requester", "id"),
    sa.Index("instances_unfinished", "tenant", "id", postgresql_where=sa.text("needs_workflow")),
    sa.Index("instances_unheard", "tenant", "id", postgresql_where=sa.text("handler_failed")),
    sa.Index(
        "instances_by_initiator",
        *("tenant", "initiator", "id"),
        postgresql_where=sa.text("initiator <> requester"),
    ),
    sa.Index(
        "instances_search",
        sa.text("ntf.search_keys(tenant, title, subject, requester)"),
        postgresql_using="gin",
    ),
)

tasks = tenant_table(
    "tasks",
    required("id", sa.Uuid),
    required("instance_id", sa.Uuid),
    required("assignee"),
    required("step", sa.Integer),
    required("step_name"),
    required("revision", sa.Integer),
    required("status"),
    required("escalation_level", sa.Integer),
    required("created_at", Timestamp),
    optional("due_at", Timestamp),
    optional("closed_at", Timestamp),
    optional("closed_by"),
    optional("closed_reason"),
    optional("decision"),
    optional("step_id"),  # null from the first release
    optional("group", Json),
    optional("added_by"),
    optional("waiting_for"),
    sa.Index("tasks_by_instance", "tenant", "instance_id"),
    sa.Index(
        "tasks_closed",
        *("tenant", "assignee", "instance_id"),
        postgresql_where=sa.text("closed_at IS NOT NULL"),
    ),
    sa.Index(
        "tasks_decided",
        *("tenant", "assignee", "closed_at", "id"),
        postgresql_where=sa.text("decision IS NOT NULL"),
    ),
    sa.Index(
        "tasks_decided_for_others",
        *("tenant", "closed_by", "closed_at", "id"),
        postgresql_where=sa.text("decision IS NOT NULL AND closed_by <> assignee"),
    ),
    sa.Index(
        "tasks_open", "tenant", "assignee", "id", postgresql_where=sa.text("closed_at IS NULL")
    ),
)

timeline = tenant_table(
    "timeline",
    required("instance_id", sa.Uuid),
    required("seq", sa.Integer),
    required("at", Timestamp),
    required("kind"),
    required("revision", sa.Integer),
    optional("step", sa.Integer),
    optional("actor"),
    optional("acting_for"),
    required("via", People),
    optional("person"),
    required("auto", sa.Boolean),
    optional("comment"),
    optional("reason"),
    optional("context", Json),
    optional("source"),
    optional("former_title"),
    optional("comment_erased", sa.Boolean),
    optional("step_id"),  # null from the first release
    optional("group", Json),
    optional("lines", Json),
    optional("approved_revision", sa.Integer),
    optional("phrase", Json),  # of `reason`
    optional("question_id", sa.Uuid),
    optional("attachments", sa.ARRAY(sa.Uuid)),
    optional("added"),
    sa.Index("timeline_automatic", "tenant", "at", postgresql_where=sa.text("auto")),
    sa.Index(
        "timeline_decisions",
        "tenant",
        "at",
        postgresql_where=sa.text("kind IN ('APPROVED', 'KEPT', 'REJECTED', 'SENT_BACK') OR auto"),
    ),
    key=("instance_id", "seq"),
)

comments = tenant_table(
    "comments",
    required("id", sa.Uuid),
    required("instance_id", sa.Uuid),
    required("at", Timestamp),
    required("revision", sa.Integer),
    required("actor"),
    optional("comment"),  # null once erased
    optional("comment_erased", sa.Boolean),
    required("private", sa.Boolean),
    required("attachments", sa.ARRAY(sa.Uuid)),
    optional("key"),  # that makes a repeat harmless
    key=("instance_id", "id"),
)

# Copies, as tasks are. An open one is in its instance's state, and its words are in the timeline.
questions = tenant_table(
    "questions",
    required("id", sa.Uuid),
    required("instance_id", sa.Uuid),
    required("task_id", sa.Uuid),
    required("asker"),
    required("person"),
    required("status"),
    required("asked_at", Timestamp),
    optional("closed_at", Timestamp),
    optional("command_id"),
    sa.Index("questions_by_instance", "tenant", "instance_id"),
    sa.Index(
        "questions_open", "tenant", "person", "id", postgresql_where=sa.text("closed_at IS NULL")
    ),
)

commands = tenant_table(
    "commands",
    required("instance_id", sa.Uuid),
    required("id"),
    required("digest"),  # of what was asked, to tell a repeat from a reused id
    optional("refusal", Json),
    optional("unkeyed", sa.Boolean),  # NTF chose the id; the first release does not say
    sa.Index("commands_unkeyed", "tenant", "instance_id", postgresql_where=sa.text("unkeyed")),
    key=("instance_id", "id"),
)

delegations = tenant_table(
    "delegations",
    required("id", sa.Uuid),
    required("delegator"),
    required("delegate"),
    required("starts_on", sa.Date),
    required("ends_on", sa.Date),
    optional("request_types", sa.ARRAY(sa.Text)),  # null for all
    # The same days as instants, in the delegator's zone; the end is exclusive.
    required("starts_at", Timestamp),
    required("ends_at", Timestamp),
    optional("announced_at", Timestamp),
    optional("revoked_at", Timestamp),
    sa.Index("delegations_by_delegator", "tenant", "delegator", "ends_at"),
    sa.Index("delegations_by_delegate", "tenant", "delegate", "ends_at"),
)

# Who may read a request for a reason other than a task, a role or a reporting line.
readers = tenant_table(
    "readers",
    required("instance_id", sa.Uuid),
    required("person_id"),
    required("reason"),
    sa.Index("readers_by_person", "tenant", "person_id", "instance_id"),
    key=("instance_id", "person_id", "reason"),
)

revisions_seen = tenant_table(
    "revisions_seen",
    required("person_id"),
    required("instance_id", sa.Uuid),
    required("revision", sa.Integer),
    key=("person_id", "instance_id", "revision"),
)

proposals = tenant_table(
    "proposals",
    required("instance_id", sa.Uuid),
    required("created_by"),
    optional("service"),  # if a service's key proposed it
    required("changes", sa.JSON),  # not jsonb: forms keep the order of their schema
    required("timetables", Json),  # by request type, as they were when it was proposed
    optional("finished_at", Timestamp),  # once its request has ended, and been acted on
    optional("result", Json),  # of applying it
    key=("instance_id",),
)
