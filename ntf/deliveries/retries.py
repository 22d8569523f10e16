"""When to try again."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta


@dataclass(frozen=True, slots=True)
class Backoff:
    """The gaps between attempts, in seconds; the last one repeats.

    Jitter is drawn once, so deliveries that failed together share a timer and are retried
    together, while batches spread apart.
    """

    gaps: Sequence[float]
    jitter: float = field(default_factory=lambda: random.uniform(0.8, 1.2))

    def after(self, failures: int, asked: timedelta | None = None) -> timedelta:
        """The wait after that many failures, never shorter than the other side has `asked`."""
        gap = self.gaps[min(failures, len(self.gaps)) - 1] * self.jitter
        return max(timedelta(seconds=gap), asked or timedelta())
