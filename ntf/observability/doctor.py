"""The checks behind `ntf doctor`. They change nothing, and each failure says how to mend it."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy as sa
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest, GetSystemInfoRequest
from temporalio.client import Client
from temporalio.service import RPCError

from ntf import temporal
from ntf.attachments.bucket import Buckets
from ntf.channels.accounts.lookup import default_accounts
from ntf.channels.provider import Channel
from ntf.channels.providers.smtp import SmtpSender
from ntf.config import Config
from ntf.db import Database, migrate
from ntf.deliveries.starting import DELIVERY_QUEUE
from ntf.errors import NtfError, Unavailable
from ntf.observability.backlog import Backlog, measure_backlog
from ntf.runtime import Runtime
from ntf.secrets.rotation import judge_secret
from ntf.sign_in.tables import providers
from ntf.worker_roles import WorkerRole

MAX_OUTBOX_LAG_SECONDS = 60
MAX_CLOCK_SKEW_SECONDS = 5
# What Temporal advises for update-with-start, which the client's calls rest on.
OLDEST_TEMPORAL = (1, 28)

_UNGUARDED_TABLES = sa.text("""
    SELECT c.relname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relnamespace = 'ntf'::regnamespace AND c.relkind = 'r' AND a.attname = 'tenant'
      AND has_table_privilege(c.oid, 'SELECT')
      AND NOT (c.relforcerowsecurity AND row_security_active(c.oid))
""")
_SERVER_FACTS = sa.text("""
    SELECT clock_timestamp() AS now, current_setting('server_version') AS version,
           current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'
               AS durable,
           rolsuper OR rolbypassrls AS privileged
    FROM pg_roles WHERE rolname = session_user
""")


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    detail: str


async def examine(runtime: Runtime) -> list[Finding]:
    async def gather(subject: str, checks: AsyncIterator[Finding]) -> list[Finding]:
        findings = []
        try:
            async for finding in checks:
                findings.append(finding)
        except Unavailable as error:
            findings.append(Finding("FAIL", subject, error.with_cause))
        except (NtfError, RPCError) as error:
            findings.append(Finding("FAIL", subject, error.message))
        return findings

    groups = await asyncio.gather(
        gather("PostgreSQL", _postgres(runtime)),
        gather("Temporal", _temporal(runtime.temporal)),
        gather("Providers", _providers(runtime.config)),
    )
    findings = [_address(runtime.config), *(finding for group in groups for finding in group)]
    return [*findings, await examine_bucket(runtime)] if runtime.config.s3_bucket else findings


async def examine_bucket(runtime: Runtime) -> Finding:
    bucket = runtime.config.s3_bucket or ""
    try:
        await runtime.resource(Buckets).check(bucket)
    except Unavailable as error:
        return Finding("FAIL", "Files", error.with_cause)
    return Finding("ok", "Files", f"The bucket {bucket} answers.")


def _address(config: Config) -> Finding:
    if config.dev:
        return Finding("warn", "Sign-in", "NTF_DEV is on: anyone can sign in as anyone.")
    if not config.url.startswith("https://"):
        return Finding("warn", "Address", f"Links point at {config.url}. Set an https NTF_URL.")
    return Finding("ok", "Address", config.url)


async def _postgres(runtime: Runtime) -> AsyncIterator[Finding]:
    if not await asyncio.to_thread(migrate.is_current, runtime.config.database_url):
        yield Finding("FAIL", "Schema", "Not ready for this release. Run `ntf db upgrade`.")
        return
    async with runtime.db.unscoped() as connection:
        server = (await connection.execute(_SERVER_FACTS)).one()
        skew = abs((server.now - datetime.now(UTC)).total_seconds())
        unguarded = (await connection.scalars(_UNGUARDED_TABLES)).all()
    yield Finding("ok", "PostgreSQL", f"Version {server.version}; the schema is up to date.")
    if not server.durable:
        yield Finding("warn", "Durability", "Turn fsync and synchronous_commit on.")
    if skew > MAX_CLOCK_SKEW_SECONDS:
        yield Finding("warn", "Clock", f"PostgreSQL's clock is {skew:.0f} s from this machine's.")
    if unguarded:
        detail = (
            f"Row-level security does not hold on: {', '.join(sorted(unguarded))}. Enable and "
            "force it, and keep SUPERUSER and BYPASSRLS from the role ntf_service."
        )
        yield Finding("FAIL", "Tenant isolation", detail)
    elif server.privileged:
        detail = "NTF_DATABASE_URL names a privileged role. Use a plain member of ntf_service."
        yield Finding("warn", "Tenant isolation", detail)
    else:
        yield Finding("ok", "Tenant isolation", "Row-level security is forced on every table.")
    yield await _listen(runtime.db)
    verdict, detail = await judge_secret(runtime)
    yield Finding(verdict, "Secret", detail)
    if tenants := await _tenants_trusting_email(runtime):
        detail = (
            f"trust_email is on for: {', '.join(tenants)}. That is safe only if nobody can "
            "choose their own e-mail address at the identity provider."
        )
        yield Finding("warn", "Single sign-on", detail)
    for finding in _backlog(await measure_backlog(runtime.db)):
        yield finding


async def _listen(db: Database) -> Finding:
    try:
        if await db.hears_notifications(temporal.PROBE_TIMEOUT.total_seconds()):
            return Finding("ok", "LISTEN", "Notifications arrive.")
        fault = "Notifications do not arrive, as happens through a pooler in transaction mode."
    except Unavailable as error:
        fault = error.with_cause
    remedy = "Set NTF_DATABASE_LISTEN_URL to a direct address of the same database."
    return Finding("FAIL", "LISTEN", f"{fault} {remedy}")


async def _tenants_trusting_email(runtime: Runtime) -> list[str]:
    found = []
    for tenant in sorted(await runtime.db.tenant_keys()):
        async with runtime.db.tenant(tenant) as tx:
            if await tx.scalar(sa.select(providers.c.trust_email)):
                found.append(tenant)
    return found


def _backlog(backlog: Backlog) -> list[Finding]:
    findings = []
    if backlog.outbox_lag_seconds > MAX_OUTBOX_LAG_SECONDS:
        detail = (
            f"{backlog.outbox_due} due, the oldest for {backlog.outbox_lag_seconds:.0f} s. "
            "Start or add a worker."
        )
        findings.append(Finding("FAIL", "Outbox", detail))
    if backlog.outbox_parked:
        detail = f"{backlog.outbox_parked} parked. See `ntf outbox list`."
        findings.append(Finding("warn", "Outbox", detail))
    repairs = "An admin can mend each in the console."
    for count, subject, detail in (
        (backlog.open_instances["BLOCKED"], "Blocked", f"with no approver. {repairs}"),
        (backlog.stuck_instances, "Stuck", f"past their last escalation. {repairs}"),
        (backlog.failed_handlers, "Handlers", f"failed or late. Is the module up? {repairs}"),
        (backlog.retrying_deliveries.total(), "Deliveries", "being retried. See their history."),
    ):
        if count:
            findings.append(Finding("warn", subject, f"{count} {detail}"))
    return findings or [Finding("ok", "Backlog", "Nothing is late, parked, blocked or stuck.")]


async def _temporal(client: Client) -> AsyncIterator[Finding]:
    if problem := await temporal.diagnose(client):
        yield Finding("FAIL", "Temporal", problem)
        return
    address = client.service_client.config.target_host
    yield Finding("ok", "Temporal", f"Namespace {client.namespace} at {address}.")
    system = await client.workflow_service.get_system_info(
        GetSystemInfoRequest(), timeout=temporal.PROBE_TIMEOUT
    )
    yield judge_temporal_version(system.server_version)

    if missing := await temporal.missing_search_attributes(client):
        flags = " ".join(f"--name {name} --type Keyword" for name in missing)
        detail = f"Missing. Run: temporal operator search-attribute create {flags}"
        yield Finding("FAIL", "Search attributes", detail)
    else:
        yield Finding("ok", "Search attributes", ", ".join(temporal.SEARCH_ATTRIBUTES))

    queues = {WorkerRole.APPROVALS: temporal.TASK_QUEUE, WorkerRole.DELIVERIES: DELIVERY_QUEUE}
    yield judge_workers({role: await _count_workers(client, name) for role, name in queues.items()})


def judge_workers(seen: dict[WorkerRole, int]) -> Finding:
    missing = [role for role, count in seen.items() if not count]
    if len(missing) == len(seen):
        return Finding("FAIL", "Workers", "None is polling the task queue. Start `ntf worker`.")
    if missing:
        detail = f"None does the {missing[0]}. Start `ntf worker --role {missing[0]}`."
        return Finding("FAIL", "Workers", detail)
    counts = " and ".join(f"{count} for {role}" for role, count in seen.items())
    return Finding("ok", "Workers", f"{counts}, seen in the last 2 minutes.")


def judge_temporal_version(version: str) -> Finding:
    needed = "NTF needs {}.{} or later.".format(*OLDEST_TEMPORAL)
    if not (numbers := re.match(r"v?(\d+)\.(\d+)", version)):
        return Finding("warn", "Temporal version", f"The server does not give it. {needed}")
    if tuple(map(int, numbers.groups())) < OLDEST_TEMPORAL:
        return Finding("FAIL", "Temporal version", f"{version} is too old. {needed}")
    return Finding("ok", "Temporal version", version)


async def _count_workers(client: Client, task_queue: str) -> int:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    queue = await client.workflow_service.describe_task_queue(
        request, timeout=temporal.PROBE_TIMEOUT
    )
    # An idle worker polls once a minute; Temporal remembers a dead one for five.
    recently = datetime.now(UTC) - timedelta(minutes=2)
    return sum(poller.last_access_time.ToDatetime(UTC) > recently for poller in queue.pollers)


async def _providers(config: Config) -> AsyncIterator[Finding]:
    accounts = default_accounts(config)
    if not any(account.channel == Channel.EMAIL for account in accounts):
        yield Finding("warn", "E-mail", "Only tenants with a provider get any. Set NTF_SMTP_URL.")
    for account in accounts:
        if isinstance(smtp := account.provider, SmtpSender):
            if refusal := await smtp.try_connecting():
                detail = f"{smtp.settings.host} cannot be used: {refusal}. Check its settings."
                yield Finding("FAIL", "E-mail", detail)
            else:
                yield Finding("ok", "E-mail", f"{smtp.settings.host} accepts the connection.")
