import re
from pathlib import Path

import psycopg

MANUAL = Path(__file__).parents[2] / "docs/how-to/installing.md"


def test_an_administrator_who_is_no_superuser_can_create_the_roles_and_the_database(stack):
    script = re.search(r"```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    # Roles belong to the whole server, where other tests use the manual's names.
    statements = re.sub(r"\bntf", "managed", script).strip().splitlines()

    with psycopg.connect(stack.owner_url, autocommit=True) as connection:
        connection.execute("CREATE ROLE administrator CREATEROLE CREATEDB")
        connection.execute("SET SESSION AUTHORIZATION administrator")
        for statement in statements:
            connection.execute(statement)
        owner = "SELECT datdba::regrole::text FROM pg_database WHERE datname = 'managed'"
        assert connection.execute(owner).fetchone() == ("managed_owner",)
