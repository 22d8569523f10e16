import sqlalchemy as sa

from ntf.db.base import Json, optional, required, tenant_table

people = tenant_table(
    "people",
    required("id"),
    required("name"),
    optional("email"),
    optional("phone"),
    optional("manager_id"),
    optional("department"),
    optional("location"),
    optional("timezone"),
    optional("locale"),
    required("status", default="'ACTIVE'::text"),
    sa.Index("people_by_manager", "tenant", "manager_id"),
)

person_fields = tenant_table(
    "person_fields", required("key"), required("label"), required("type"), key=("key",)
)

# Apart from `people`, which more callers may read. A field that is not set has no row.
person_attributes = tenant_table(
    "person_attributes",
    required("person_id"),
    required("field"),
    required("value", Json),
    key=("person_id", "field"),
)

# An empty location or department means "any": both empty is an org-wide grant.
grants = tenant_table(
    "grants",
    required("person_id"),
    required("role"),
    required("location", default="''::text"),
    required("department", default="''::text"),
    sa.Index("grants_by_role", "tenant", "role"),
    key=("person_id", "role", "location", "department"),
)

departments = tenant_table(
    "departments", required("key"), optional("name"), optional("head_id"), key=("key",)
)

projects = tenant_table(
    "projects", required("key"), optional("name"), optional("manager_id"), key=("key",)
)

calendars = tenant_table(
    "calendars", required("location"), required("calendar", Json), key=("location",)
)
