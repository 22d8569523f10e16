"""Whether any tenant lists an origin, for a browser's preflight, which names no tenant."""

from ntf.db.migrations.helpers import create_definer_function

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    create_definer_function(
        "is_embed_origin(origin text)",
        "boolean",
        "SELECT EXISTS (SELECT FROM ntf.tenants WHERE settings::jsonb -> 'embed.origins' ? origin)",
    )
