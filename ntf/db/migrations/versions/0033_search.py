"""Searching requests. The index itself is built afterwards, by `ntf.db.indexes`."""

from ntf.db.migrations.helpers import create_definer_function, run

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    # ICU knows every script's case, whatever the database's locale. Lower and then upper makes one
    # of ß, ẞ and ss, and of both sigmas. The dot of İ and the invisible joiners are dropped.
    run(r"""
        CREATE FUNCTION ntf.folded(words text) RETURNS text
        LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CASE
            WHEN octet_length(words) = length(words) THEN upper(words COLLATE "C")
            ELSE translate(
                upper(lower(normalize(words, NFKC) COLLATE "und-x-icu")), U&'\0307\200C\200D', ''
            ) COLLATE "C"
        END
    """)
    # The three characters from each position, so that a part of a word is found, as is a word of a
    # script without spaces. In a long number it is five as well, since subjects are numbered and
    # any three digits are common. The requester is there by id: a name can change, or be erased.
    run("""
        CREATE FUNCTION ntf.search_keys(tenant text, title text, subject text, requester text)
        RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE COST 1000
        RETURN array_to_tsvector(ARRAY(
            SELECT tenant || ':' || substr(words, generate_series(1, length(words)), 3)
            FROM ntf.folded(coalesce(title, '') || ' ' || subject) words
        ) || ARRAY(
            SELECT tenant || ':' || substr(digits[1], generate_series(1, length(digits[1]) - 4), 5)
            FROM regexp_matches(
                ntf.folded(coalesce(title, '') || ' ' || subject), '[0-9]{5,}', 'g') digits
        ) || (tenant || ': ' || requester))
    """)
    # @@ is not leakproof, so only the owner, whom no policy restricts, can use an index for it.
    # IS NOT DISTINCT FROM keeps the planner from the other indexes, which begin with the tenant.
    create_definer_function(
        "instances_with(keys tsquery)",
        "SETOF uuid",
        """
        SELECT id FROM ntf.instances
        WHERE ntf.search_keys(tenant, title, subject, requester) @@ keys
          AND tenant IS NOT DISTINCT FROM current_setting('ntf.tenant')
        """,
    )
    run("ALTER FUNCTION ntf.instances_with SET enable_seqscan = off SET jit = off")
