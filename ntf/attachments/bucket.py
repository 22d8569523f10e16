"""Files' bytes in S3. boto3 finds the credentials, region and endpoint in its usual places."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, TypeVar
from uuid import UUID

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ntf.errors import Unavailable
from ntf.runtime import Runtime

T = TypeVar("T")

_THREADS = 8
_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 2},
    connect_timeout=5,
    read_timeout=20,
    max_pool_connections=_THREADS,
)


def key_of(tenant: str, id: UUID) -> str:
    return f"{tenant}/{id}"


class Buckets:
    """Works in threads of its own, so that a slow bucket holds up nothing but files."""

    def __init__(self, _: Runtime) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="s3")
        self._client: Any = None
        self._creating = threading.Lock()

    async def put(self, bucket: str, key: str, content: BinaryIO) -> None:
        await self._call(lambda s3: s3.put_object(Bucket=bucket, Key=key, Body=content))

    async def read(self, bucket: str, key: str, start: int, length: int) -> bytes:
        """Empty if there is no such object."""

        def get(s3: Any) -> bytes:
            try:
                span = f"bytes={start}-{start + length - 1}"
                return bytes(s3.get_object(Bucket=bucket, Key=key, Range=span)["Body"].read())
            except s3.exceptions.NoSuchKey:
                return b""

        return await self._call(get)

    async def delete(self, bucket: str, key: str) -> None:
        await self._call(lambda s3: s3.delete_object(Bucket=bucket, Key=key))

    async def check(self, bucket: str) -> None:
        await self._call(lambda s3: s3.head_bucket(Bucket=bucket))

    async def _call(self, work: Callable[[Any], T]) -> T:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._threads, lambda: work(self._connected()))
        except (BotoCoreError, ClientError) as error:
            raise BucketUnavailable("The file store is not available. Try again.") from error

    def _connected(self) -> Any:
        with self._creating:
            self._client = self._client or boto3.Session().client("s3", config=_CONFIG)
        return self._client

    async def aclose(self) -> None:
        self._threads.shutdown(wait=False)
        if self._client:
            self._client.close()


class BucketUnavailable(Unavailable):
    """S3 cannot be reached, or refuses NTF's credentials."""
