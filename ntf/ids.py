"""Identifiers."""

import os
import time
from datetime import datetime
from uuid import UUID


def new_id() -> UUID:
    """A version 7 UUID: ids sort by creation, so they page lists and keep indexes compact."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    random = int.from_bytes(os.urandom(8)) >> 2
    return UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | random)


def first_id_at(moment: datetime) -> UUID:
    """Ids made at or after `moment` sort at or after this one."""
    return UUID(int=int(moment.timestamp() * 1000) << 80)
