"""How long importing people takes, and whether the time grows linearly.

python -m benchmarks.people_import [PEOPLE]
"""

import asyncio
import csv
import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import openpyxl

from cli.dev.servers.mailpit import Mailpit
from cli.dev.servers.temporal import Temporal
from cli.dev.stack import Stack
from ntf.access.permissions import Caller
from ntf.db import Database, migrate
from ntf.directory.imports.models import ImportOptions
from ntf.directory.imports.people import import_people
from ntf.directory.names import Search, search
from ntf.tenants import NewTenant, create_tenant


def staff(count: int, span: int) -> Iterator[list[str]]:
    """Everyone comes before their manager, who has `span` reports."""
    yield ["Employee ID", "Name", "Email", "Mobile", "Reports To", "Dept", "Location", "Roles"]
    for n in reversed(range(count)):
        contact = [f"p{n}@example.com", f"+9198{n:08}"]
        manager = f"{(n - 1) // span:06}" if n else ""
        roles = f"hr_manager@Site {n % 37}" if n % 100 == 0 else ""
        yield [f"{n:06}", f"Person {n}", *contact, manager, f"D{n % 200}", f"Site {n % 37}", roles]


def as_csv(rows: Iterator[list[str]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def as_xlsx(rows: Iterator[list[str]]) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


async def timed_import(db: Database, tenant: str, data: bytes) -> float:
    began = time.perf_counter()
    async with db.tenant(tenant) as tx:
        await import_people(tx, Caller.operator(tenant), data, ImportOptions())
    return time.perf_counter() - began


async def measure(url: str, count: int) -> None:
    db = Database(url)
    cases: list[tuple[str, str, Callable[[Iterator[list[str]]], bytes], int]] = [
        ("CSV, new people", "csv", as_csv, 8),
        ("CSV, all in one reporting line", "csv", as_csv, 1),
        ("xlsx, new people", "xlsx", as_xlsx, 8),
    ]
    sizes = (count // 10, count)
    for tenant in {f"{kind}-{size}" for _, kind, _, _ in cases for size in sizes}:
        await create_tenant(db, NewTenant(key=tenant))
    for label, kind, save, span in cases:
        small, large = [await timed_import(db, f"{kind}-{n}", save(staff(n, span))) for n in sizes]
        print(
            f"{label}: {sizes[0]:,} in {small:.1f} s, {count:,} in {large:.1f} s "
            f"({large / small / 10:.2f} times the cost per person)"
        )
    async with db.tenant(f"csv-{count}") as tx:
        began = time.perf_counter()
        await search(tx, Caller(tx.tenant, "000000"), Search(q="person 4242", limit=10))
        print(f"Search among {count:,}: {(time.perf_counter() - began) * 1000:.0f} ms")
    await db.aclose()


def main(count: int = 100_000) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), without=(Temporal, Mailpit)) as stack,
    ):
        migrate.upgrade(stack.owner_url)
        asyncio.run(measure(stack.database_url, count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
