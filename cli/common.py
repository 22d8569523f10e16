"""What commands share."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated, TypeVar

import typer
from psycopg.errors import InvalidSchemaName, UndefinedColumn, UndefinedFunction, UndefinedTable
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import SettingsError
from sqlalchemy.exc import ProgrammingError

from cli.dev.folder import default_data_dir, read_env
from ntf.access.permissions import Caller
from ntf.config import Config
from ntf.db import Tx
from ntf.db.status import TenantStatus, even_if
from ntf.errors import Invalid, Unavailable
from ntf.runtime import Runtime, open_runtime

T = TypeVar("T")

NEEDS_UPGRADE = "The database is not ready for this release. Run `ntf db upgrade`."
_NOT_MIGRATED = (InvalidSchemaName, UndefinedColumn, UndefinedFunction, UndefinedTable)

TenantOption = Annotated[str, typer.Option("--tenant", help="The tenant's key.")]
AnyTenant = Annotated[str | None, typer.Option(help="A tenant's key. By default, every tenant.")]


def load_config() -> Config:
    """With no `NTF_*` variable set, uses the `ntf dev` that runs on the default data folder."""
    if not any(name.startswith("NTF_") for name in os.environ):
        if not (running := read_env(default_data_dir())):
            raise Invalid(
                "Set NTF_DATABASE_URL and NTF_SECRET, or start `ntf dev`. "
                "If it runs with --data-dir D, load its settings: set -a; . D/env"
            )
        os.environ.update(running)
    try:
        return Config()
    except ValidationError as error:
        raise Invalid.from_pydantic(map(_about_variable, error.errors())) from None
    except SettingsError as error:
        [field] = [name for name in Config.model_fields if f'"{name}"' in str(error)]
        raise Invalid.field(f"NTF_{field.upper()}", "it is not valid JSON") from None


def owner_url(config: Config) -> str:
    """The connection that may change the schema."""
    return config.database_owner_url or config.database_url


def _about_variable(error: ErrorDetails) -> dict[str, object]:
    variable = f"NTF_{error['loc'][0]}".upper()
    message = "it is not set" if error["type"] == "missing" else error["msg"]
    if variable in ("NTF_SECRET", "NTF_OTHER_SECRET") and error["type"] != "value_error":
        message = "set it to 32 or more random characters, as from `openssl rand -hex 32`"
    return {**error, "loc": (variable, *error["loc"][1:]), "msg": message}


def with_runtime(work: Callable[[Runtime], Awaitable[T]]) -> T:
    """An operator may still work in a suspended tenant, as to revoke a key."""

    async def main() -> T:
        async with open_runtime(config) as runtime:
            return await work(runtime)

    config = load_config()
    with naming_the_cause(), even_if(TenantStatus.SUSPENDED):
        return asyncio.run(main())


@contextmanager
def naming_the_cause() -> Iterator[None]:
    """A command usually fails for a wrong setting or a step left out, which no retry mends."""
    try:
        yield
    except Unavailable as error:
        raise Unavailable(error.with_cause) from None
    except ProgrammingError as error:
        if isinstance(error.orig, _NOT_MIGRATED):
            raise Invalid(NEEDS_UPGRADE) from None
        raise


def in_tenant(tenant: str, work: Callable[[Tx, Caller], Awaitable[T]]) -> T:
    """Runs one transaction as the operator."""

    async def transact(runtime: Runtime) -> T:
        async with as_operator(runtime, tenant) as (tx, caller):
            return await work(tx, caller)

    return with_runtime(transact)


@asynccontextmanager
async def as_operator(runtime: Runtime, tenant: str) -> AsyncIterator[tuple[Tx, Caller]]:
    async with runtime.db.tenant(tenant) as tx:
        yield tx, Caller.operator(tenant)


async def chosen_tenants(runtime: Runtime, tenant: str | None) -> Sequence[str]:
    """Those that an `AnyTenant` option stands for."""
    return [tenant] if tenant else await runtime.db.tenant_keys()
