"""One attempt at one message: through the channel's providers in order, to each address."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256
from typing import Any

from ntf.channels.provider import Dead, Message, Misconfigured, Permanent, Retry, Sent
from ntf.channels.routes import Route
from ntf.channels.sending import Attempt
from ntf.deliveries.models import Status
from ntf.deliveries.retries import Backoff

# A provider has this many attempts to itself. After that, each also goes on to the next provider.
ATTEMPTS_BEFORE_FAILOVER = 2
# With wrong credentials a message looks again at least this often, so a fix takes effect soon.
_LONGEST_HOLD = timedelta(minutes=5)


@dataclass(slots=True)
class Memo:
    """What earlier attempts leave for the next. Addresses appear only as fingerprints."""

    failures: int = 0
    holds: int = 0  # Attempts that met only wrong credentials, which use up no retry.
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


async def attempt(
    routes: Sequence[Route], messages: Sequence[Message], memo: Memo
) -> list[Attempt]:
    """Only push has several messages, one for each device. One that has had it is left alone."""
    if len(messages) == 1:
        return await _through(routes, messages[0], memo)
    tried = await asyncio.gather(*(_through(routes, message, memo) for message in messages))
    return [attempt for attempts in tried for attempt in attempts]


def judge(attempts: Sequence[Attempt], memo: Memo, backoff: Backoff, left: timedelta) -> Verdict:
    """What the answers come to, given the time `left` before the message is too late."""
    settled = {a.message.address for a in attempts if isinstance(a.answer, Sent | Dead)}
    open_ = [a for a in attempts if a.message.address not in settled]
    retries = [(a.route.name, a.answer) for a in open_ if isinstance(a.answer, Retry)]
    holds = [(a.route.name, a.answer) for a in open_ if isinstance(a.answer, Misconfigured)]
    memo.failures += bool(retries)
    waiting = None
    if retries and (holds or memo.failures <= len(backoff.gaps)):
        asked = max(answer.after or timedelta() for _, answer in retries)
        wait = backoff.after(memo.failures, asked)
        waiting = Verdict(Status.PENDING, retries[-1][1].reason, retries[-1][0], wait=wait)
    elif holds:
        memo.holds += 1
        wait = min(backoff.after(memo.holds), _LONGEST_HOLD)
        waiting = Verdict(Status.PENDING, holds[0][1].reason, holds[0][0], wait=wait)
    if waiting and waiting.wait < left:
        return waiting
    for route, _, answer in attempts:
        if isinstance(answer, Sent):
            return Verdict(Status.SENT, provider=route.name, reference=answer.reference)
    if memo.reached:
        return Verdict(Status.SENT)
    failed = [(a.route.name, a.answer) for a in attempts if not isinstance(a.answer, Sent)]
    if not failed:  # The providers that were left have been removed since.
        return Verdict(Status.FAILED, "no_provider_left")
    return Verdict(Status.FAILED, failed[-1][1].reason, failed[-1][0])


async def _through(routes: Sequence[Route], message: Message, memo: Memo) -> list[Attempt]:
    mark = sha256(f"{message.id}/{message.address}".encode()).hexdigest()[:16]
    attempts: list[Attempt] = []
    for route in routes:
        if mark in memo.reached:
            break
        if f"{mark}/{route.name}" in memo.refused or not route.accepts(message.address):
            continue
        answer = await route.send(message)
        if isinstance(answer, Sent) and not _is_storable(answer.reference or ""):
            answer = Sent()  # An answer that cannot be recorded would be sent again for ever.
        attempts.append(Attempt(route, message, answer))
        match answer:
            case Sent():
                memo.reached.append(mark)
            case Permanent():
                memo.refused.append(f"{mark}/{route.name}")
            case Dead():
                break
            case Retry() if memo.failures < ATTEMPTS_BEFORE_FAILOVER:
                break
    return attempts


def _is_storable(reference: str) -> bool:
    return len(reference) <= 500 and reference.isprintable()
