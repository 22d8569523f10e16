"""OpenTelemetry traces, which are off until the standard `OTEL_*` variables name a collector."""

import os

from opentelemetry import trace
from temporalio.client import Interceptor

from ntf.errors import Invalid

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def configure_traces(service: str) -> None:
    """FastAPI makes its own spans once there is a provider, which flushes them at exit."""
    if not any(os.environ.get(name) for name in _ENDPOINTS):
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise Invalid(
            "OTEL_EXPORTER_OTLP_ENDPOINT is set, but NTF was installed without its `tracing` extra."
        ) from None
    os.environ.setdefault("OTEL_SERVICE_NAME", service)
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def temporal_interceptors() -> list[Interceptor]:
    """Carry a trace from a request into its workflow and activities; none while tracing is off."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return []
    from temporalio.contrib.opentelemetry import TracingInterceptor

    return [TracingInterceptor()]
