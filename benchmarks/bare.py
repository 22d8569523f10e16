"""The least that a two-step approval can be on Temporal and PostgreSQL.

One local activity with one transaction for each command, and one handler activity. It has no
routing, permissions, timers, search attributes, events or notices.
"""

import asyncio
import gc
import os
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
import uvloop
from sqlalchemy.ext.asyncio import create_async_engine
from temporalio import activity, workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from ntf import temporal

QUEUE = "bare"
MODULE_QUEUE = "module"
TABLE = """
    CREATE TABLE public.bare (id text PRIMARY KEY, actor text NOT NULL);
    GRANT ALL ON public.bare TO PUBLIC
"""
SAVE = sa.text(
    "INSERT INTO public.bare VALUES (:id, :actor) ON CONFLICT (id) DO UPDATE SET actor = :actor"
)
_TIMEOUT = timedelta(seconds=30)


@workflow.defn
class Bare:
    def __init__(self) -> None:
        self._approvals = 0
        self._one_at_a_time = asyncio.Lock()

    @workflow.run
    async def run(self, start: dict[str, Any]) -> dict[str, str]:
        await self._save(start["requester"])
        await workflow.wait_condition(lambda: self._approvals == 2)
        await workflow.execute_activity(
            "on_approved", start, task_queue=MODULE_QUEUE, start_to_close_timeout=_TIMEOUT
        )
        return {"status": "APPROVED"}

    @workflow.update
    async def act(self, command: dict[str, Any]) -> None:
        await self._save(command["actor"])
        self._approvals += 1

    async def _save(self, actor: str) -> None:
        async with self._one_at_a_time:
            await workflow.execute_local_activity("save", actor, start_to_close_timeout=_TIMEOUT)


async def main() -> None:
    url = sa.make_url(os.environ["NTF_DATABASE_URL"]).set(drivername="postgresql+psycopg")
    engine = create_async_engine(url, pool_size=10, max_overflow=10)

    @activity.defn
    async def save(actor: str) -> None:
        async with engine.begin() as connection:
            await connection.execute(SAVE, {"id": activity.info().workflow_id, "actor": actor})

    gc.freeze()
    await Worker(
        await temporal.connect(),
        task_queue=QUEUE,
        workflows=[Bare],
        activities=[save],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ).run()


if __name__ == "__main__":
    uvloop.run(main())
