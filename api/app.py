"""Puts the HTTP application together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from api import health, unsubscribe
from api.console.app import mount_console
from api.console.embed.app import VIEWS, mount_embed
from api.middleware.access_log import AccessLog
from api.middleware.calls import Calls
from api.middleware.cors import Cors
from api.middleware.idempotency import Idempotency
from api.middleware.limits import Limits
from api.middleware.people import People
from api.openapi import describe_conventions, operation_id
from api.problems import answer_errors_as_problems
from api.scim import routes as scim_protocol
from api.v1 import access, directory, logo, profile, reports, scim, sign_in, webhooks
from api.v1.approvals import (
    attachments,
    conversation,
    delegations,
    instances,
    proposals,
    submissions,
    tasks,
    workflows,
)
from api.v1.notices import (
    callbacks,
    channels,
    deliveries,
    devices,
    notice_setup,
    notification_requests,
    notifications,
)
from ntf.runtime import Runtime

PREFIX = "/v1/ntf"

ROUTERS: list[APIRouter] = [
    instances.router,
    tasks.router,
    conversation.router,
    attachments.router,
    workflows.router,
    proposals.router,
    delegations.router,
    directory.router,
    scim.router,
    access.router,
    logo.router,
    submissions.router,
    notifications.router,
    notification_requests.router,
    notice_setup.router,
    channels.router,
    devices.router,
    profile.router,
    callbacks.router,
    deliveries.router,
    webhooks.router,
    reports.router,
    sign_in.router,
]


def create_app(runtime: Runtime) -> FastAPI:
    # The interactive docs pages load scripts from a CDN, so only the document is served.
    app = FastAPI(
        title="NTF",
        version=version("ntf"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=operation_id,
    )
    app.state.runtime = runtime
    answer_errors_as_problems(app)
    for router in ROUTERS:
        app.include_router(router, prefix=PREFIX)
    app.include_router(health.router)
    describe_conventions(app, PREFIX)
    # A request passes through these from last to first.
    app.add_middleware(People, db=runtime.db, prefix=PREFIX)
    app.add_middleware(Idempotency, runtime=runtime, prefix=PREFIX)
    app.add_middleware(Limits, calls_per_second=runtime.config.rate_limit)
    app.add_middleware(Cors, runtime=runtime, prefixes=(PREFIX, VIEWS))
    app.add_middleware(Calls, seconds=runtime.config.database_timeout_seconds)
    app.add_middleware(AccessLog, prefix=PREFIX)
    mount_console(app, runtime)
    mount_embed(app, runtime)
    app.include_router(unsubscribe.router)
    app.include_router(scim_protocol.router)
    return app
