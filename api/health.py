"""The routes that orchestrators and Prometheus call. They need no token."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from api.deps import AppRuntime
from ntf.errors import Unavailable
from ntf.observability.health import unreachable
from ntf.observability.metrics import Metrics

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def check_alive() -> dict[str, str]:
    """The process is running. It stays so through an outage, which a restart would not mend."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "A server does not answer."}})
async def check_ready(runtime: AppRuntime) -> dict[str, str]:
    """PostgreSQL and Temporal both answer."""
    if down := await unreachable(runtime):
        raise Unavailable(f"Cannot reach {' or '.join(down)}.", unreachable=down)
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(runtime: AppRuntime) -> Response:
    """Metrics in Prometheus's text format."""
    return Response(await runtime.resource(Metrics).render(), media_type=CONTENT_TYPE_LATEST)
