"""Who changed which role, chain, setting, key or delegation."""

from typing import Any

from ntf.access.permissions import Caller
from ntf.access.tables import audit
from ntf.db import Tx
from ntf.ids import new_id


async def record(tx: Tx, caller: Caller, action: str, target: str, **details: Any) -> None:
    """`action` reads like `chain.published`. Details hold ids and settings, never secrets."""
    entry = {"actor": caller.name, "action": action, "target": target, "details": details}
    await tx.execute(audit.insert(), {"id": new_id(), "at": tx.now, **entry})
