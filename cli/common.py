"""What commands share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer
from pydantic import ValidationError

from ntf.access.permissions import Caller
from ntf.config import Config
from ntf.db import Tx
from ntf.errors import Invalid
from ntf.runtime import Runtime, open_runtime

T = TypeVar("T")

TenantOption = Annotated[str, typer.Option("--tenant", help="The tenant's key.")]


def load_config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        named = [e | {"loc": [f"NTF_{e['loc'][0]}".upper()]} for e in map(dict, error.errors())]
        raise Invalid.from_pydantic(named) from None


def with_runtime(work: Callable[[Runtime], Awaitable[T]]) -> T:
    async def main() -> T:
        async with open_runtime(config) as runtime:
            return await work(runtime)

    config = load_config()
    return asyncio.run(main())


def in_tenant(tenant: str, work: Callable[[Tx, Caller], Awaitable[T]]) -> T:
    """Runs one transaction as the operator."""

    async def transact(runtime: Runtime) -> T:
        async with runtime.db.tenant(tenant) as tx:
            return await work(tx, Caller.operator(tenant))

    return with_runtime(transact)
