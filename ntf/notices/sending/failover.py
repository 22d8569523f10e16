"""One attempt at one message: through the channel's providers in order, to each address."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256
from typing import Any

from ntf.channels.provider import Dead, Message, Misconfigured, Permanent, Retry, Sent
from ntf.channels.routes import Attempt, Route
from ntf.channels.sending import note_failover
from ntf.deliveries.claims import Step
from ntf.deliveries.models import NOT_SENT, RETRY, Status
from ntf.deliveries.retries import Backoff

# A provider has this many attempts to itself. After that, each also goes on to the next provider.
ATTEMPTS_BEFORE_FAILOVER = 2
# A message that waits for its account looks again at least this often, so a fix shows soon.
_LONGEST_HOLD = timedelta(minutes=5)


@dataclass(slots=True)
class Memo:
    """What earlier attempts leave for the next. Addresses appear only as fingerprints."""

    failures: int = 0
    holds: int = 0  # Attempts that met throttling or an account's fault, which use up no retry.
    reached: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # "{fingerprint}/{provider}"

    def stored(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: str | None = None
    provider: str | None = None
    reference: str | None = None
    wait: timedelta = timedelta()
    throttled: bool = False


async def attempt(
    routes: Sequence[Route], messages: Sequence[Message], memo: Memo, *, priority: bool
) -> list[Attempt]:
    """Only push has several messages, one for each device. One that has had it is left alone."""
    if len(messages) == 1:
        return await _through(routes, messages[0], memo, priority)
    tried = await asyncio.gather(*(_through(routes, each, memo, priority) for each in messages))
    return [attempt for attempts in tried for attempt in attempts]


def judge(attempts: Sequence[Attempt], memo: Memo, backoff: Backoff, left: timedelta) -> Verdict:
    """What the answers come to, given the time `left` before the message is too late."""
    settled = {a.message.address for a in attempts if isinstance(a.answer, Sent | Dead)}
    waiting = _waiting([a for a in attempts if a.message.address not in settled], memo, backoff)
    if waiting and waiting.wait < left:
        return waiting
    for route, _, answer, _ in attempts:
        if isinstance(answer, Sent):
            return Verdict(Status.SENT, provider=route.name, reference=answer.reference)
    if memo.reached:
        return Verdict(Status.SENT)
    failed = [(a.route.name, a.answer) for a in attempts if not isinstance(a.answer, Sent)]
    if not failed:  # The providers that were left have been removed since.
        return Verdict(Status.FAILED, "no_provider_left")
    return Verdict(Status.FAILED, failed[-1][1].reason, failed[-1][0])


def steps(attempts: Sequence[Attempt], status: Status) -> list[Step]:
    """The history of these attempts, which came to `status`."""
    found = []
    for tried in attempts:
        answer, reason = tried.answer, None
        if tried.duration_ms is None:
            continue
        if isinstance(answer, Sent):
            kind: str = Status.SENT
        elif status == Status.FAILED and tried is attempts[-1]:
            kind, reason = status, answer.reason
        else:
            again = status == Status.PENDING and isinstance(answer, Retry | Misconfigured)
            kind, reason = RETRY if again else NOT_SENT, answer.reason
        found.append(Step(kind, reason, tried.route.name, duration_ms=tried.duration_ms))
    return found


def _waiting(attempts: Sequence[Attempt], memo: Memo, backoff: Backoff) -> Verdict | None:
    """When to try again, unless nothing is worth another attempt."""
    retries = [(a.route.name, a.answer) for a in attempts if isinstance(a.answer, Retry)]
    faults = [(a.route.name, a.answer) for a in attempts if isinstance(a.answer, Misconfigured)]
    asked = max((answer.after or timedelta() for _, answer in retries), default=timedelta())
    if throttles := [(name, answer) for name, answer in retries if answer.throttled]:
        name, throttle = throttles[-1]
        if any(a.duration_ms is not None for a in attempts):  # Else the pace knows how long.
            asked = max(asked, _hold(memo, backoff))
        return Verdict(Status.PENDING, throttle.reason, name, wait=asked, throttled=True)
    if retries and all(answer.unreached for _, answer in retries):
        name, retry = retries[-1]
        return Verdict(Status.PENDING, retry.reason, name, wait=max(asked, _hold(memo, backoff)))
    memo.failures += bool(retries)
    held = bool(faults) or any(answer.unreached for _, answer in retries)
    if retries and (held or memo.failures <= len(backoff.gaps)):
        name, retry = retries[-1]
        wait = backoff.after(memo.failures)
        wait = max(min(wait, _LONGEST_HOLD) if held else wait, asked)
        return Verdict(Status.PENDING, retry.reason, name, wait=wait)
    if faults:
        name, fault = faults[0]
        return Verdict(Status.PENDING, fault.reason, name, wait=_hold(memo, backoff))
    return None


def _hold(memo: Memo, backoff: Backoff) -> timedelta:
    memo.holds += 1
    return min(backoff.after(memo.holds), _LONGEST_HOLD)


async def _through(
    routes: Sequence[Route], message: Message, memo: Memo, priority: bool
) -> list[Attempt]:
    mark = sha256(f"{message.id}/{message.address}".encode()).hexdigest()[:16]
    attempts: list[Attempt] = []
    for route in routes:
        if mark in memo.reached:
            break
        if f"{mark}/{route.name}" in memo.refused or not route.accepts(message.address):
            continue
        tried = await route.attempt(message, priority=priority)
        attempts.append(tried)
        match tried.answer:
            case Sent():
                memo.reached.append(mark)
            case Permanent():
                memo.refused.append(f"{mark}/{route.name}")
            case Dead():
                break
            case Retry() if tried.duration_ms is None:
                if not route.health.failing:  # Only an account that works is worth queueing for.
                    break
            case Retry() if memo.failures + memo.holds < ATTEMPTS_BEFORE_FAILOVER:
                break
    await note_failover(attempts)
    return attempts
