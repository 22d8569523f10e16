"""A database and namespace of their own, for tests that start `ntf` processes."""

import secrets

import psycopg
from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest

from ntf import temporal


async def new_installation(stack):
    """The variables that an operator would set. The database is still empty."""
    name = f"own_{secrets.token_hex(4)}"
    with psycopg.connect(stack.owner_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    client = await temporal.connect(stack.temporal_address, name)
    day = Duration(seconds=86400)
    await client.workflow_service.register_namespace(
        RegisterNamespaceRequest(namespace=name, workflow_execution_retention_period=day)
    )
    return {
        "NTF_DATABASE_URL": stack.postgres.url("ntf", name),
        "NTF_DATABASE_OWNER_URL": stack.postgres.url("postgres", name),
        "NTF_SECRET": secrets.token_hex(32),
        "NTF_SMTP_URL": f"smtp://127.0.0.1:{stack.smtp_port}",
        "TEMPORAL_ADDRESS": stack.temporal_address,
        "TEMPORAL_NAMESPACE": name,
    }
