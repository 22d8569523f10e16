"""The database: connections, tenant scope and migrations."""

from ntf.db.engine import Database, Tx

__all__ = ["Database", "Tx"]
