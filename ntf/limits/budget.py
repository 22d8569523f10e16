"""A limit on the processor time that one check of a tenant's condition or schema may take."""

import asyncio
import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from time import thread_time
from typing import TypeVar

from ntf.errors import Invalid

Result = TypeVar("Result")

_ON_THE_LOOP_SECONDS = 0.005
_WORTH_A_PAUSE_SECONDS = 0.0005

_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))
_leave_loop_at: ContextVar[float] = ContextVar("leave_loop_at", default=float("inf"))
# Not asyncio's own threads, which look up host names for every tenant.
_threads = ThreadPoolExecutor(2, thread_name_prefix="slow-check")


class _Collections(threading.local):
    """The processor time that this thread has spent in the garbage collector."""

    began = 0.0
    seconds = 0.0

    def note(self, phase: str, _: object) -> None:
        if phase == "start":
            self.began = thread_time()
        else:
            self.seconds += thread_time() - self.began


_collections = _Collections()
gc.callbacks.append(_collections.note)


def _spent() -> float:
    """The thread's own processor time, so that a busy machine refuses no more than an idle one.

    A collection is left out: it scans the whole process, whichever check happens to set it off.
    """
    return thread_time() - _collections.seconds


class OverBudget(Exception):
    """The check has used up its time, or would."""


class TooCostly(Invalid):
    code = "too_costly"


class _SlowForTheLoop(Exception):
    pass


@contextmanager
def limit(seconds: float) -> Iterator[None]:
    """Inside another limit, the earlier deadline holds."""
    token = _deadline.set(min(_deadline.get(), _spent() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def extend(seconds: float) -> None:
    """Adds to the limit that is in force, if there is one."""
    _deadline.set(_deadline.get() + seconds)


def check(expected: float = 0) -> float:
    """Call between pieces of work; `expected` is for one that cannot be stopped once begun.

    Returns the seconds that may pass before the next call.
    """
    now, deadline, leave_loop_at = _spent(), _deadline.get(), _leave_loop_at.get()
    if now + expected >= leave_loop_at:
        raise _SlowForTheLoop
    if now + expected >= deadline:
        raise OverBudget
    return min(deadline, leave_loop_at) - now


async def run(work: Callable[[], Result]) -> Result:
    """Runs checks at once, as nearly all are quick. Slow ones begin again on a thread.

    So `work` must change nothing until its last check has passed.
    """
    began = _spent()
    token = _leave_loop_at.set(began + _ON_THE_LOOP_SECONDS)
    try:
        return work()
    except _SlowForTheLoop:
        pass
    finally:
        _leave_loop_at.reset(token)
        # A batch of middling checks would otherwise add up to a long wait for everyone else.
        if _spent() - began > _WORTH_A_PAUSE_SECONDS:
            await asyncio.sleep(0)
    return await asyncio.get_running_loop().run_in_executor(_threads, work)
