"""Prometheus metrics. No label names a tenant or a person, since `/metrics` needs no token."""

import asyncio
import time
from collections.abc import Iterator

from prometheus_client import REGISTRY, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ntf.errors import Unavailable
from ntf.observability.backlog import Backlog, measure_backlog
from ntf.observability.sdk import sdk_metrics
from ntf.runtime import Runtime

# However often anyone asks, the database is counted no more often than this.
REFRESH_SECONDS = 5

disable_created_metrics()  # type: ignore[no-untyped-call]

HTTP_REQUESTS = Histogram(
    "ntf_http_request_duration_seconds",
    "Time until this process began its answer.",
    ["method", "route", "status"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
)


class Metrics(Collector):
    """This process's own metrics, its Temporal SDK's, and the backlog of the whole installation."""

    def __init__(self, runtime: Runtime) -> None:
        self._db = runtime.db
        self._backlog: Backlog | None = None
        self._fresh_until = 0.0
        self._measuring = asyncio.Lock()

    async def render(self) -> bytes:
        async with self._measuring:
            if time.monotonic() >= self._fresh_until:
                try:
                    self._backlog = await measure_backlog(self._db)
                except Unavailable:
                    self._backlog = None
                self._fresh_until = time.monotonic() + REFRESH_SECONDS
        return generate_latest(REGISTRY) + generate_latest(self) + await sdk_metrics()

    def collect(self) -> Iterator[Metric]:
        backlog = self._backlog
        yield GaugeMetricFamily("ntf_database_up", "1 if PostgreSQL answered.", bool(backlog))
        if backlog:
            yield from _gauges(backlog)

    async def aclose(self) -> None:
        """Holds nothing open."""


def _gauges(backlog: Backlog) -> Iterator[Metric]:
    for name, meaning, value in (
        ("outbox_due", "Entries ready to relay.", backlog.outbox_due),
        ("outbox_lag_seconds", "How long the oldest has been due.", backlog.outbox_lag_seconds),
        ("outbox_parked", "Entries set aside after failing.", backlog.outbox_parked),
        ("instances_blocked", "Requests with no approver.", backlog.open_instances["BLOCKED"]),
        ("instances_stuck", "Requests past their last escalation.", backlog.stuck_instances),
        ("instances_open", "Requests that are not final.", backlog.open_instances.total()),
        ("handlers_failed", "Requests whose handler failed or is late.", backlog.failed_handlers),
    ):
        yield GaugeMetricFamily(f"ntf_{name}", meaning, value)

    due = GaugeMetricFamily("ntf_deliveries_due", "Ready to send.", labels=["channel"])
    retrying = GaugeMetricFamily("ntf_deliveries_retrying", "Between attempts.", labels=["channel"])
    for channel, count in backlog.due_deliveries.items():
        due.add_metric([channel], count)
        retrying.add_metric([channel], backlog.retrying_deliveries[channel])
    recent = GaugeMetricFamily(
        "ntf_deliveries_last_hour", "Made in the last hour.", labels=["channel", "status"]
    )
    for labels, count in backlog.recent_deliveries.items():
        recent.add_metric(labels, count)
    yield from (due, retrying, recent)
