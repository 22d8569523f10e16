"""All of a tenant's data in one zip: a file of JSON lines for each table, and its attachments."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

import sqlalchemy as sa
from pydantic import BaseModel

from ntf.access import audit
from ntf.access.permissions import Caller
from ntf.attachments.reading import all_files
from ntf.attachments.storage import Damaged, Stored
from ntf.db import Tx
from ntf.db.status import TenantStatus, even_if
from ntf.errors import Conflict, Invalid
from ntf.runtime import Runtime
from ntf.tenants import secret_columns
from ntf.tenants.schema import tenant_tables
from ntf.tenants.status import protect_system

EXPORTING = "export"  # A lock.

_ROWS_AT_ONCE = 200
_SCHEMA_VERSION = sa.text("SELECT version_num FROM ntf.alembic_version")


class Manifest(BaseModel):
    tenant: str
    as_of: datetime
    schema_version: str
    rows: dict[str, int] = {}  # by table
    files: int = 0
    missing_files: list[UUID] = []  # damaged, or erased while the export ran


async def export_tenant(runtime: Runtime, key: str, path: Path) -> Manifest:
    protect_system(key, "exported")  # Its alerts name other tenants.
    with even_if(TenantStatus.SUSPENDED):
        async with runtime.db.tenant(key, snapshot=True) as tx:
            await tx.lock(EXPORTING)  # Two might be writing to the same path.
            with _whole_or_not_at_all(path) as archive:
                manifest = await _write(runtime, tx, archive)
        async with runtime.db.tenant(key) as tx:
            await audit.record(tx, Caller.operator(key), "tenant.exported", key)
    return manifest


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[ZipFile]:
    partial = path.with_name(f"{path.name}.partial")
    try:
        # The rename would put the zip in place of a pipe or of `/dev/stdout`, and not write to it.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise Invalid(f"Cannot write {path}: it is a link, a pipe or a device. Name a file.")
        partial.unlink(missing_ok=True)  # of a run that was killed
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                with ZipFile(file, "w", ZIP_DEFLATED) as archive:
                    yield archive
                file.flush()
                os.fsync(file.fileno())  # The tenant may be deleted next.
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None


async def _write(runtime: Runtime, tx: Tx, archive: ZipFile) -> Manifest:
    tables = await tenant_tables(tx)
    if doubtful := secret_columns.unclassified(tables):
        raise Conflict(
            f"This release cannot tell whether {', '.join(doubtful)} may hold a secret. "
            "Export with the release that last upgraded the database."
        )
    version = await tx.scalar(_SCHEMA_VERSION)
    manifest = Manifest(tenant=tx.tenant, as_of=tx.now, schema_version=version)
    for table, columns in tables.items():
        if table not in secret_columns.TABLES_LEFT_OUT:
            manifest.rows[table] = await _write_table(tx, archive, table, columns)
    for stored in await all_files(tx):
        try:
            await _write_file(runtime, archive, stored)
            manifest.files += 1
        except Damaged:  # One lost file must not keep a tenant from all the rest.
            manifest.missing_files.append(stored.file.id)
    archive.writestr("manifest.json", manifest.model_dump_json(indent=2))
    return manifest


async def _write_table(tx: Tx, archive: ZipFile, table: str, columns: Iterable[str]) -> int:
    count = 0
    with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
        async with tx.connection.stream_scalars(_as_json(table, columns)) as found:
            async for rows in found.partitions(_ROWS_AT_ONCE):
                # A `json` column keeps the line breaks between its values.
                member.write("".join(row.replace("\n", " ") + "\n" for row in rows).encode())
                count += len(rows)
    return count


def _as_json(table: str, columns: Iterable[str]) -> sa.Executable:
    """PostgreSQL writes the JSON, so amounts keep every digit."""
    safe_part = secret_columns.PARTLY_SECRET.get(table, {})
    shown: list[sa.Label[object]] = [
        (sa.literal_column(safe_part[name]) if name in safe_part else sa.column(name)).label(name)
        for name in columns
        if name not in secret_columns.SECRET.get(table, ())
    ]
    rows = sa.select(*shown).select_from(sa.table(table, schema="ntf")).subquery("exported")
    return sa.select(sa.cast(sa.func.row_to_json(rows.table_valued()), sa.Text))


async def _write_file(runtime: Runtime, archive: ZipFile, stored: Stored) -> None:
    """By way of the disk, since damage shows only at the end and a zip cannot take a part back."""
    with TemporaryFile() as whole:
        async for part in stored.parts(runtime):
            whole.write(part)
        whole.seek(0)
        name = stored.file.name.rstrip(".") or "file"  # Never `..`.
        with archive.open(f"files/{stored.file.id}/{name}", "w") as member:
            shutil.copyfileobj(whole, member)
