import sqlalchemy as sa

from ntf.db.base import Timestamp, optional, required, tenant_table

# Only a link's hash is kept, so reading this table signs nobody in.
links = tenant_table(
    "sign_in_links",
    required("hash", sa.LargeBinary),
    required("person_id"),
    required("created_at", Timestamp),
    optional("used_at", Timestamp),
    key=("hash",),
)

providers = tenant_table(
    "oidc_providers",
    required("issuer"),
    required("client_id"),
    required("sealed_secret"),
    required("secrets_version", sa.Integer, "1"),
    required("label"),
    optional("person_claim"),
    required("trust_email", sa.Boolean, "false"),
    key=(),
)
