"""Prometheus metrics. No label names a tenant or a person, since `/metrics` needs no token."""

import asyncio
import time
from collections.abc import Iterator

from prometheus_client import REGISTRY, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ntf.errors import Unavailable
from ntf.observability.backlog import Backlog, measure_backlog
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
    """This process's own metrics, and the backlog of the whole installation."""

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
        return generate_latest(REGISTRY) + generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        backlog = self._backlog
        yield GaugeMetricFamily("ntf_database_up", "1 if PostgreSQL answered.", bool(backlog))
        if backlog is None:
            return
        yield GaugeMetricFamily("ntf_outbox_due", "Entries ready to relay.", backlog.outbox_due)
        yield GaugeMetricFamily(
            "ntf_outbox_lag_seconds", "How long the oldest has waited.", backlog.outbox_lag_seconds
        )
        yield GaugeMetricFamily(
            "ntf_outbox_parked", "Entries set aside after failing.", backlog.outbox_parked
        )

    async def aclose(self) -> None:
        """Holds nothing open."""
