"""Finding a tenant's workflows in Temporal.

By their ids, since one that a module started has no search attributes until it has an instance.
"""

from collections.abc import AsyncIterator

from temporalio.client import Client, WorkflowExecution

from ntf.deliveries.starting import workflow_id as delivery_id
from ntf_client.calls import Address
from ntf_client.payloads import WORKFLOW


async def all_runs(client: Client, tenant: str) -> AsyncIterator[WorkflowExecution]:
    for kind, prefix in ((WORKFLOW, f"{tenant}/"), ("Delivery", delivery_id(tenant, ""))):
        async for run in _runs(client, prefix, f"WorkflowType = '{kind}'"):
            yield run


async def running_approvals(client: Client, tenant: str) -> AsyncIterator[Address]:
    running = f"WorkflowType = '{WORKFLOW}' AND ExecutionStatus = 'Running'"
    async for run in _runs(client, f"{tenant}/", running):
        if len(parts := run.id.split("/", 2)) == 3:
            yield Address(*parts)


async def _runs(client: Client, prefix: str, condition: str) -> AsyncIterator[WorkflowExecution]:
    async for run in client.list_workflows(f"WorkflowId STARTS_WITH '{prefix}' AND {condition}"):
        if run.id.startswith(prefix):  # Some visibility stores match more loosely.
            yield run
