"""Steps that migrations share. Released migrations call them, so their effect never changes."""

from alembic import op


def run(script: str) -> None:
    """Runs SQL as written: colons and percent signs mean nothing to the driver."""
    op.get_bind().execution_options(no_parameters=True).exec_driver_sql(script)


def create_tenant_table(name: str, columns: str, key: str = "id") -> None:
    """The migration's side of `ntf.db.base.tenant_table`.

    The owner has a policy of its own, for migrations, backups and the SECURITY DEFINER functions.
    The service never runs as the owner.
    """
    primary_key = f"tenant, {key}" if key else "tenant"
    run(f"""
        CREATE TABLE ntf.{name} (
            tenant text NOT NULL DEFAULT current_setting('ntf.tenant'),
            {columns},
            PRIMARY KEY ({primary_key})
        );
        ALTER TABLE ntf.{name} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY tenant ON ntf.{name} TO ntf_service
            USING (tenant = current_setting('ntf.tenant', true));
        CREATE POLICY owner ON ntf.{name} TO CURRENT_USER USING (true);
        GRANT SELECT, INSERT, UPDATE, DELETE ON ntf.{name} TO ntf_service;
    """)


def create_definer_function(signature: str, returns: str, query: str) -> None:
    """A narrow window across tenants, which only the service may look through."""
    run(f"""
        CREATE FUNCTION ntf.{signature} RETURNS {returns}
        LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
        AS $$ {query} $$;
        REVOKE ALL ON FUNCTION ntf.{signature} FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION ntf.{signature} TO ntf_service;
    """)
