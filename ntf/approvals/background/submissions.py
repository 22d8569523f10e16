"""Starting the requests that producers submitted in their own transactions."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.commands import Start
from ntf.approvals.setup.raising import check_may_raise
from ntf.approvals.writing import signals
from ntf.approvals.writing.engine import Engine
from ntf.db import Tx
from ntf.errors import NtfError
from ntf.outbox.entries import Entry, enqueue
from ntf.outbox.tables import outbox
from ntf.runtime import Runtime

OUTBOX_KIND = "approval"


async def start_submitted(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """Each entry keeps its outcome, for the producer to read. Its retention counts from now."""
    outcomes = [{"entry": entry.id, "outcome": await _start(tx, entry)} for entry in entries]
    answer = outbox.update().where(outbox.c.id == sa.bindparam("entry"))
    await tx.execute(answer.values(available_at=tx.now), outcomes)


async def _start(tx: Tx, entry: Entry) -> dict[str, Any]:
    try:
        start = Start.parse(entry.body)
        await check_may_raise(tx, Caller(tx.tenant, service=entry.service), start.request_type)
    except NtfError as error:
        return {"code": error.code, "detail": error.message}
    engine = Engine(tx, start.request_type, start.subject)
    outcome = await engine.start(start, str(entry.id), service=entry.service)
    if outcome.refusal:
        return {key: outcome.refusal[key] for key in ("code", "detail")}
    assert outcome.change
    if outcome.created:
        signal = signals.Signal.after(engine.address, outcome.change)
        await enqueue(tx, signals.OUTBOX_KIND, signal.as_json())
    return {"instance_id": outcome.change.instance.id, "status": outcome.change.instance.status}
