"""Reaching Temporal."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleSpec,
)
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from ntf.errors import Unavailable

TASK_QUEUE = "ntf"


async def connect(
    address: str | None = None, namespace: str | None = None, *, lazy: bool = False
) -> Client:
    """Configured by Temporal's standard variables.

    A lazy client starts while Temporal is down, which suits the API; a worker cannot use one.
    """
    options = ClientConfig.load_client_connect_config()
    options["target_host"] = address or options.get("target_host") or "127.0.0.1:7233"
    if namespace:
        options["namespace"] = namespace
    with reaching_temporal():
        return await Client.connect(**options, lazy=lazy)


@contextmanager
def reaching_temporal() -> Iterator[None]:
    """Turns a failed or timed-out call into `Unavailable`."""
    try:
        yield
    except (RPCError, TimeoutError) as error:
        raise Unavailable("Temporal is not available. Try again.") from error
    except RuntimeError as error:
        # The SDK has no class of its own for a first connection that fails.
        if "client connect" not in str(error):
            raise
        raise Unavailable("Temporal is not available. Try again.") from error


async def ensure_schedule(client: Client, workflow: str, every: timedelta) -> None:
    """Runs a workflow that takes no input regularly. An operator's edits to it are kept."""
    name = f"ntf-{workflow.lower()}"
    schedule = Schedule(
        ScheduleActionStartWorkflow(workflow, id=name, task_queue=TASK_QUEUE),
        ScheduleSpec(intervals=[ScheduleIntervalSpec(every)]),
    )
    with suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(name, schedule)
