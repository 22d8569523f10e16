"""Alembic's entry point; `ntf.db.migrate` hands it the connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="ntf")
context.run_migrations()
