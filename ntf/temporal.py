"""Reaching Temporal."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.workflowservice.v1 import (
    DeleteWorkflowExecutionRequest,
    DescribeNamespaceRequest,
)
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleSpec,
)
from temporalio.converter import DataConverter
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from ntf.errors import Invalid, Unavailable
from ntf.observability.traces import temporal_interceptors
from ntf_client.codec import encrypted

TASK_QUEUE = "ntf"
SEARCH_ATTRIBUTES = ("NtfTenant", "NtfRequestType", "NtfStatus", "NtfAttention")
PROBE_TIMEOUT = timedelta(seconds=3)
# A Temporal that has just come back is busy. Repair holds no transaction, so it can wait.
REPAIR_TIMEOUT = timedelta(seconds=30)


async def connect(
    address: str | None = None,
    namespace: str | None = None,
    *,
    payload_keys: Sequence[str] = (),
    lazy: bool = False,
) -> Client:
    """Configured by Temporal's standard variables, TLS and API keys included.

    A lazy client starts while Temporal is down, which suits the API; a worker cannot use one.
    """
    try:
        options = ClientConfig.load_client_connect_config()
    except (OSError, RuntimeError, ValueError) as error:
        raise Invalid(f"Cannot use the TEMPORAL_* settings: {error}") from None
    options["target_host"] = address or options.get("target_host") or "127.0.0.1:7233"
    if namespace:
        options["namespace"] = namespace
    converter = DataConverter.default
    if payload_keys:
        converter = encrypted(converter, payload_keys)
    try:
        with reaching_temporal():
            return await Client.connect(
                **options, data_converter=converter, interceptors=temporal_interceptors(), lazy=lazy
            )
    except ValueError as error:
        raise Invalid(f"Cannot use the TEMPORAL_* settings: {error}") from None


async def diagnose(client: Client) -> str | None:
    """Why the namespace cannot be used, in words for the operator, or None if it can."""
    try:
        with reaching_temporal():
            async with asyncio.timeout(PROBE_TIMEOUT.total_seconds()):
                request = DescribeNamespaceRequest(namespace=client.namespace)
                await client.workflow_service.describe_namespace(request)
    except Unavailable as error:
        return (
            f"Cannot use the namespace {client.namespace} of Temporal at "
            f"{client.service_client.config.target_host}. Check TEMPORAL_ADDRESS, "
            "TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS*. "
            f"The cause: {str(error.__cause__) or 'no answer'}"
        )
    return None


async def missing_search_attributes(client: Client) -> list[str]:
    # Temporal Cloud does not let a namespace's key list the attributes, but any key may query.
    missing = []
    for name in SEARCH_ATTRIBUTES:
        try:
            await client.count_workflows(f"{name} = 'any'", rpc_timeout=PROBE_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            missing.append(name)
    return missing


async def ensure_search_attributes(client: Client) -> None:
    """Without them Temporal would refuse every step of every approval."""
    with reaching_temporal():
        missing = await missing_search_attributes(client)
    if not missing:
        return
    keywords = dict.fromkeys(missing, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
    request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=keywords)
    try:
        await client.operator_service.add_search_attributes(request, timeout=PROBE_TIMEOUT)
    except RPCError as error:
        if error.status != RPCStatusCode.ALREADY_EXISTS:
            raise Invalid(
                f"The namespace {client.namespace} needs the Keyword search attributes "
                f"{', '.join(missing)}, and NTF could not create them: {error.message}"
            ) from None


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


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


async def delete_run(client: Client, workflow_id: str, run_id: str = "") -> None:
    """By default the latest. Temporal terminates it if need be, and deletes it a little later."""
    execution = WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
    request = DeleteWorkflowExecutionRequest(
        namespace=client.namespace, workflow_execution=execution
    )
    with unless_gone():
        await client.workflow_service.delete_workflow_execution(
            request, timeout=timedelta(seconds=5)
        )


async def ensure_schedule(client: Client, workflow: str, every: timedelta) -> None:
    """Runs a workflow that takes no input regularly. An operator's edits to it are kept."""
    name = f"ntf-{workflow.lower()}"
    schedule = Schedule(
        ScheduleActionStartWorkflow(workflow, id=name, task_queue=TASK_QUEUE),
        ScheduleSpec(intervals=[ScheduleIntervalSpec(every)]),
    )
    with suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(name, schedule)
