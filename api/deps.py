"""What routes ask for: the runtime, the caller, and a transaction in the caller's tenant."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, params
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ntf.access import tokens
from ntf.access.permissions import Caller, Permission
from ntf.approvals.changing.batches import Batches
from ntf.approvals.commands import Source
from ntf.approvals.writing.actions import Actions
from ntf.db import Tx
from ntf.errors import NotFound, Unauthenticated
from ntf.runtime import Runtime

_bearer = HTTPBearer(auto_error=False)

# Where a request carries its transaction, which an Idempotency-Key opens ahead of the route.
OPEN_SESSION = "ntf.open_session"
# Where it carries a way to read the names for its answer while a transaction is still open.
NAME_AHEAD = "ntf.name_ahead"


@dataclass(frozen=True, slots=True)
class Credentials:
    runtime: Runtime
    token: str

    @asynccontextmanager
    async def session(self) -> AsyncIterator[tuple[Tx, Caller]]:
        async with AsyncExitStack() as stack:
            scope = self.runtime.db.tenant(tokens.tenant_of(self.token))
            try:
                tx = await stack.enter_async_context(scope)
            except NotFound:
                raise Unauthenticated("The token is unknown, expired or revoked.") from None
            yield tx, await tokens.authenticate(tx, self.token)

    async def caller(self) -> Caller:
        async with self.session() as (_, caller):
            return caller


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _credentials(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Credentials:
    return Credentials(request.app.state.runtime, bearer.credentials if bearer else "")


AppRuntime = Annotated[Runtime, Depends(_runtime)]
# For a route that waits on a provider or a stream, and so must not hold a connection.
Bearer = Annotated[Credentials, Depends(_credentials)]


async def _session(request: Request, credentials: Bearer) -> AsyncIterator[tuple[Tx, Caller]]:
    if session := request.scope.get(OPEN_SESSION):
        try:
            yield session
        except Exception:
            await session[0].connection.rollback()
            raise
    else:
        async with credentials.session() as session:
            request.scope[OPEN_SESSION] = session
            yield session


# The function scope commits before the answer is sent, so a write is visible to the next read.
_Session = Annotated[tuple[Tx, Caller], Depends(_session, scope="function")]


async def _tx(session: _Session) -> Tx:
    return session[0]


async def _caller(session: _Session) -> Caller:
    return session[1]


TenantTx = Annotated[Tx, Depends(_tx)]
Authenticated = Annotated[Caller, Depends(_caller)]


def needs(permission: Permission) -> list[params.Depends]:
    """A route's `dependencies`, which refuse a caller before any work is spent on the body."""

    async def check(caller: Authenticated) -> None:
        caller.require(permission)

    return [params.Depends(check)]


async def _actions(request: Request, bearer: Bearer) -> Actions:
    key, name_ahead = request.headers.get("idempotency-key"), request.scope.get(NAME_AHEAD)
    return Actions(bearer.runtime, bearer.session, Source.API, key, name_ahead)


ApprovalActions = Annotated[Actions, Depends(_actions)]


async def _batches(bearer: Bearer) -> Batches:
    """Unlike `needs`, this holds no connection between one batch and the next."""
    caller = await bearer.caller()
    caller.require(Permission.WORKFLOW_MANAGE)
    return Batches(bearer.runtime, caller.tenant, bearer.session)


InBatches = Annotated[Batches, Depends(_batches)]
