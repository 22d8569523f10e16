import sqlalchemy as sa

from ntf.db.base import Json, Timestamp, optional, required, tenant_table

# A token is a person's or a service's. Only its hash is kept.
tokens = tenant_table(
    "tokens",
    required("id", sa.Uuid),
    required("hash", sa.LargeBinary),
    optional("person_id"),
    optional("service"),
    required("roles", sa.ARRAY(sa.Text), "'{}'::text[]"),
    required("created_at", Timestamp, "now()"),
    optional("expires_at", Timestamp),
    optional("revoked_at", Timestamp),
    optional("issued_by", sa.ARRAY(sa.Text)),  # and who issued their key, and so on
    sa.UniqueConstraint("tenant", "hash"),
)

audit = tenant_table(
    "audit",
    required("id", sa.Uuid),
    required("at", Timestamp),
    required("actor"),
    required("action"),
    required("target"),
    required("details", Json),
)

# Both the key and the call are kept as keyed hashes, and the answer encrypted.
stored_answers = tenant_table(
    "stored_answers",
    required("key", sa.LargeBinary),
    required("fingerprint", sa.LargeBinary),
    required("answer"),
    required("created_at", Timestamp),
    key=("key",),
)
