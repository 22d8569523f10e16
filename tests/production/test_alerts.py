"""The shipped alert rules, against the manual and against what a process exports."""

import re
from pathlib import Path

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families
from temporalio import activity
from temporalio import runtime as core
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from ntf import temporal
from ntf.deliveries import queue
from ntf.deliveries.models import NewDelivery, Status
from ntf.observability import sdk
from ntf.observability.metrics import Metrics
from ntf.runtime import open_runtime
from workflows.delivery import Batch, Delivery

ROOT = Path(__file__).parents[2]
RULES = yaml.safe_load((ROOT / "prometheus-alerts.yaml").read_text())["groups"][0]["rules"]
MANUAL = (ROOT / "docs/how-to/monitoring.md").read_text()
METRIC = r"\b(?:ntf|temporal)_[a-z_]+"


@activity.defn(name="send_batch")
async def nothing_due(batch: Batch) -> None:
    pass


def test_the_rules_are_those_of_the_manual():
    rows = re.findall(r"^\| `(Ntf\w+)` \| (.+) \| (.+) \| (.+) \|$", MANUAL, re.MULTILINE)

    assert rows == [
        (r["alert"], r["annotations"]["summary"], r["for"], r["annotations"]["description"])
        for r in RULES
    ]
    for rule in RULES:
        summary, expr = rule["annotations"]["summary"], rule["expr"].strip()
        for metric in re.findall(METRIC, summary):
            assert metric in expr, rule["alert"]
        for threshold in re.findall(r"(?:above|is|Over) (\d+)", summary):
            assert expr.endswith(f" {threshold}"), rule["alert"]


async def test_the_rules_and_the_manual_name_only_what_is_exported(idle_org, stack, monkeypatch):
    # A core of its own, since the suite's was made without metrics.
    monkeypatch.setattr(core, "_runtime_ref", type(core._runtime_ref)())
    monkeypatch.setattr(sdk, "_metrics_address", None)
    sdk.configure_sdk(metrics=True)
    client = await temporal.connect(stack.temporal_address, stack.temporal_namespace)
    async with idle_org.tx() as tx:
        made = [
            NewDelivery(channel="EMAIL", type="any", status=s)
            for s in (Status.PENDING, Status.FAILED)
        ]
        await queue.schedule(tx, made)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(idle_org.app)) as http:
        await http.get("http://127.0.0.1/healthz")
    named = set(re.findall(METRIC, MANUAL + str([rule["expr"] for rule in RULES])))

    async with (
        open_runtime(idle_org.runtime.config, client) as runtime,
        Worker(
            client,
            task_queue="alerts",
            workflows=[Delivery],
            activities=[nothing_due],
            workflow_runner=UnsandboxedWorkflowRunner(),
        ),
    ):
        batch = Batch(idle_org.tenant, "any", "any")
        await client.execute_workflow(Delivery.run, batch, id=idle_org.tenant, task_queue="alerts")
        text = (await Metrics(runtime).render()).decode()

    families = list(text_string_to_metric_families(text))
    labels = {sample.name: set(sample.labels) for family in families for sample in family.samples}
    assert named - labels.keys() - {family.name for family in families} == set()
    for rule in RULES:
        used = re.findall(r"(\w+)!?=\"", rule["expr"])
        used += re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", rule["expr"])))
        for metric in re.findall(METRIC, rule["expr"]):
            assert set(used) <= labels[metric], rule["alert"]
    assert idle_org.tenant not in text
