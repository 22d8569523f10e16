"""The logs and metrics of the Temporal SDK's Rust core, of which a process has one."""

import logging
import socket

import httpx
from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
    TelemetryFilter,
)

log = logging.getLogger(__name__)

# The core hands its metrics over only by HTTP, so it serves them on loopback for `/metrics`.
_metrics_address: str | None = None


def configure_sdk(*, metrics: bool) -> None:
    """Call once, before connecting to Temporal."""
    global _metrics_address
    # The core would otherwise print lines in a format of its own.
    logs = LoggingConfig(
        TelemetryFilter(core_level="WARN", other_level="ERROR"),
        LogForwardingConfig(logging.getLogger("temporalio.core")),
    )
    exporter = None
    if metrics:
        with socket.create_server(("127.0.0.1", 0)) as free:
            _metrics_address = f"127.0.0.1:{free.getsockname()[1]}"
        exporter = PrometheusConfig(
            _metrics_address,
            counters_total_suffix=True,
            unit_suffix=True,
            durations_as_seconds=True,
        )
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=logs, metrics=exporter)))


async def sdk_metrics() -> bytes:
    """In Prometheus's text format. A fault here must not hide NTF's own metrics."""
    if _metrics_address is None:
        return b""
    try:
        # Plain HTTP, so loading the certificate authorities would be wasted.
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=2) as http:
            return (await http.get(f"http://{_metrics_address}/metrics")).raise_for_status().content
    except httpx.HTTPError:
        log.exception("The Temporal SDK's metrics are left out")
        return b""
