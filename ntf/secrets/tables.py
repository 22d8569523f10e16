import sqlalchemy as sa

from ntf.db.base import Timestamp, metadata, required

# One row for the whole installation: a value that only its NTF_SECRET opens.
secret_check = sa.Table(
    "secret_check",
    metadata,
    required("single", sa.Boolean, "true"),
    required("sealed"),
    sa.PrimaryKeyConstraint("single"),
)

# When a running process last had each secret as its NTF_SECRET.
secret_uses = sa.Table(
    "secret_uses",
    metadata,
    required("fingerprint"),
    required("used_at", Timestamp),
    sa.PrimaryKeyConstraint("fingerprint"),
)
