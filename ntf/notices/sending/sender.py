"""One round of notices on one channel: the last checks, the attempt, and what follows from it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from ntf.channels import registry, sending
from ntf.channels.accounts.lookup import Accounts
from ntf.channels.provider import Channel
from ntf.channels.recipients.reach import reach
from ntf.channels.routes import Attempt, Route
from ntf.chat import posting
from ntf.db import Tx
from ntf.deliveries.attempts import Send
from ntf.deliveries.claims import Claimed, Outcome
from ntf.deliveries.models import Status
from ntf.deliveries.retries import Backoff
from ntf.notices.sending import failover, failures, rechecks
from ntf.notices.sending.messages import Composer
from ntf.runtime import Runtime

# A task's notice has no expiry, but wrong credentials must not keep it waiting for ever.
_PATIENCE = timedelta(days=7)
_UNTIL_ANOTHER_WORKER = timedelta(seconds=30)


class NoticeSender:
    def __init__(self, runtime: Runtime, *, priority: bool) -> None:
        self._runtime = runtime
        self._priority = priority
        self._backoff = Backoff(runtime.config.notice_retry_seconds)
        self._attempts: dict[UUID, list[Attempt]] = {}
        self._posts: dict[UUID, posting.Post] = {}

    async def prepare(self, tx: Tx, due: Sequence[Claimed]) -> list[Send | Outcome]:
        channel = Channel(due[0].channel)
        if channel not in registry.channels():
            return [_left_for_another_worker(delivery, tx.now) for delivery in due]
        people = {delivery.person_id or "" for delivery in due}
        keys = {delivery.id: (delivery.notice_id or delivery.id, channel) for delivery in due}
        objections = await rechecks.objections(tx, list(keys.values()))
        reached = await reach(self._runtime, tx, people, [channel])
        routes = await self._runtime.resource(Accounts).routes(tx, channel)
        if channel in registry.chat_providers():
            standing = [delivery for delivery in due if keys[delivery.id] not in objections]
            self._posts = await posting.prepare(self._runtime, tx, channel, standing)
            lost = {keys[id]: post.objection for id, post in self._posts.items() if post.objection}
            objections |= lost
        composer = await Composer.load(self._runtime, tx, channel, people, self._posts)

        steps: list[Send | Outcome] = []
        wanted = []
        for delivery in due:
            if reason := objections.get(keys[delivery.id]):
                status = Status.EXPIRED if reason == "expired" else Status.CANCELLED
                steps.append(Outcome(delivery, status, reason))
            elif reason := reached[delivery.person_id or "", channel].reason:
                steps.append(_unreachable(delivery, reason))
            else:
                wanted.append(delivery)
        # A digest's entries, and nothing else, share a batch.
        groups = [wanted] if wanted and wanted[0].digest else [[delivery] for delivery in wanted]
        for group in groups:
            addresses = reached[group[0].person_id or "", channel].addresses
            left = max(_too_late(delivery) for delivery in group) - tx.now
            attempt = partial(self._attempt, composer, routes, group, addresses, left)
            steps.append(Send(group, attempt))
        return steps

    async def settle(self, tx: Tx, outcomes: Sequence[Outcome]) -> None:
        attempts = [a for outcome in outcomes for a in self._attempts.get(outcome.delivery.id, ())]
        await sending.record(tx, attempts)
        posted = [outcome.delivery.id for outcome in outcomes if outcome.delivery.id in self._posts]
        await posting.record(
            tx, [(self._posts[id], tried) for id in posted for tried in self._attempts.get(id, ())]
        )
        failed = [outcome for outcome in outcomes if outcome.status == Status.FAILED]
        await failures.announce(tx, [failures.Failure.of(o.delivery, o.reason) for o in failed])

    async def _attempt(
        self,
        composer: Composer,
        routes: Sequence[Route],
        group: Sequence[Claimed],
        addresses: Sequence[str],
        left: timedelta,
    ) -> list[Outcome]:
        first = group[0]
        memo = failover.Memo(**first.memo or {})
        messages = composer.messages(group, addresses)
        attempts = await failover.attempt(routes, messages, memo, priority=self._priority)
        verdict = failover.judge(attempts, memo, self._backoff, left)
        self._attempts[first.id] = attempts
        steps = failover.steps(attempts, verdict.status)
        if not verdict.throttled:
            await self._runtime.resource(failures.FailureRates).note(
                composer.tenant, first.channel, verdict.reason
            )
        return [
            Outcome(
                delivery,
                verdict.status,
                verdict.reason,
                attempted=bool(steps),
                steps=steps,
                wait=verdict.wait,
                provider=verdict.provider,
                reference=verdict.reference,
                memo=None if verdict.status.final else memo.stored(),
            )
            for delivery in group
        ]


def _too_late(delivery: Claimed) -> datetime:
    return min(filter(None, (delivery.expires_at, delivery.created_at + _PATIENCE)))


def _left_for_another_worker(delivery: Claimed, now: datetime) -> Outcome:
    """This one lacks the channel's provider, as while a release or a package is rolled out."""
    status = Status.PENDING if now < _too_late(delivery) else Status.FAILED
    return Outcome(delivery, status, "channel_not_installed", wait=_UNTIL_ANOTHER_WORKER)


def _unreachable(delivery: Claimed, reason: str) -> Outcome:
    if delivery.memo and delivery.memo["reached"]:
        return Outcome(delivery, Status.SENT)  # One device had it before the others went.
    # After a failed attempt it is a failure, so that the notice still shows in-app.
    return Outcome(delivery, Status.FAILED if delivery.attempts else Status.SKIPPED, reason)
