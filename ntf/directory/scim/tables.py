import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table
from ntf.directory.tables import people

scim_settings = tenant_table("scim_settings", required("settings", Json), key=())

# `resource` is the user as last sent, and `user_name` is in small letters.
# `granted` lists the roles that the person has only because of a group.
scim_users = tenant_table(
    "scim_users",
    required("id"),
    required("person_id"),
    required("user_name"),
    optional("external_id"),
    optional("employee_number"),
    required("resource", Json),
    required("granted", Json, "'[]'::jsonb"),
    required("created_at", Timestamp),
    required("updated_at", Timestamp),
    sa.Index("scim_users_by_person", "tenant", "person_id", unique=True),
    sa.Index("scim_users_by_name", "tenant", "user_name", unique=True),
    sa.Index("scim_users_by_external_id", "tenant", "external_id"),
    sa.Index("scim_users_by_number", "tenant", "employee_number"),
)

IS_USER = sa.exists().where(scim_users.c.person_id == people.c.id)

scim_groups = tenant_table(
    "scim_groups",
    required("id"),
    required("name"),
    optional("external_id"),
    required("roles", Json, "'[]'::jsonb"),
    required("created_at", Timestamp),
    required("updated_at", Timestamp),
)

scim_members = tenant_table(
    "scim_members",
    required("group_id"),
    required("person_id"),
    sa.Index("scim_members_by_person", "tenant", "person_id"),
    key=("group_id", "person_id"),
)

# `key` is the value in small letters.
scim_pending = tenant_table(
    "scim_pending",
    required("person_id"),
    required("field"),
    required("value"),
    required("key"),
    required("reason"),
    sa.Index("scim_pending_by_key", "tenant", "key"),
    sa.Index("scim_pending_by_reason", "tenant", "reason"),
    key=("person_id", "field"),
)
