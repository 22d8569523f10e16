import sqlalchemy as sa

from ntf.db.base import required, tenant_table

# Not among the settings, which every transaction reads.
logos = tenant_table(
    "logos",
    required("version"),
    required("width", sa.Integer),
    required("height", sa.Integer),
    required("png", sa.LargeBinary),
    key=(),
)
