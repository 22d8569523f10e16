"""Token buckets. Each process counts by itself."""

import math
from collections.abc import Hashable

from ntf.errors import RateLimited


class Rate:
    """Allows each key so many calls in so many seconds, and lets it save up no more than that."""

    def __init__(self, calls: int, seconds: float, refusal: str) -> None:
        self._calls, self._seconds, self._refusal = calls, seconds, refusal
        self._buckets: dict[int, tuple[float, float]] = {}
        self._swept = 0.0

    def spend(self, key: Hashable, now: float) -> None:
        """A refusal costs nothing, so trying again never makes the wait longer. 0 is no limit."""
        if not self._calls:
            return
        if now - self._swept > self._seconds:
            # A bucket left alone that long is full again, so forgetting it changes nothing.
            self._buckets = {k: b for k, b in self._buckets.items() if now - b[1] < self._seconds}
            self._swept = now
        per_second = self._calls / self._seconds
        left, then = self._buckets.get(hash(key), (self._calls, now))
        left = min(self._calls, left + (now - then) * per_second)
        if left < 1:
            raise RateLimited(self._refusal, retry_after=math.ceil((1 - left) / per_second))
        self._buckets[hash(key)] = left - 1, now
