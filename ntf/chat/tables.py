import sqlalchemy as sa

from ntf.db.base import Timestamp, optional, required, tenant_table

chat_contacts = tenant_table(
    "chat_contacts",
    required("person_id"),
    required("channel"),
    required("workspace"),
    required("address"),  # by which it was found; the row counts only while they still have it
    required("user_id"),
    required("conversation"),
    sa.Index("chat_contacts_by_user", "tenant", "user_id"),
    key=("person_id", "channel", "workspace"),
)

# The request types whose fields stay out of chat. It is the tenant's choice, whoever owns the type.
chat_hidden_fields = tenant_table(
    "chat_hidden_fields", required("request_type"), key=("request_type",)
)

# A message that asks a person about a task. It holds no wording.
chat_messages = tenant_table(
    "chat_messages",
    required("id", sa.Uuid),
    required("channel"),
    required("account"),
    required("reference"),
    required("person_id"),
    required("address"),  # by which their account was found; it has buttons while they have it
    required("task_id", sa.Uuid),
    required("instance_id", sa.Uuid),
    optional("delivery_id", sa.Uuid),  # null for one that only a click made known
    optional("shown"),  # a digest of its card; null while that is not known
    required("settled", sa.Boolean, "false"),  # it shows that its task has closed
    required("failures", sa.Integer, "0"),
    optional("held_until", Timestamp),  # an update is in flight, or waits to be tried again
    required("created_at", Timestamp, "now()"),
    sa.UniqueConstraint("tenant", "reference", "channel"),
    sa.Index("chat_messages_by_instance", "tenant", "instance_id"),
    sa.Index("chat_messages_live", "tenant", "task_id", postgresql_where=sa.text("NOT settled")),
)
