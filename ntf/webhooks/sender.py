"""One round of deliveries to one endpoint."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

import httpx
import sqlalchemy as sa
from pydantic_core import to_json
from standardwebhooks.webhooks import Webhook

from ntf.db import Tx
from ntf.db.engine import Row
from ntf.deliveries.attempts import Send
from ntf.deliveries.claims import Claimed, Outcome
from ntf.deliveries.models import Status
from ntf.deliveries.retries import Backoff
from ntf.net.addresses import AddressError
from ntf.outbox.entries import EVENT, enqueue
from ntf.runtime import Runtime
from ntf.webhooks import rules
from ntf.webhooks.endpoints import DELETED
from ntf.webhooks.posting import Answer, Poster
from ntf.webhooks.tables import webhook_endpoints as endpoints

_THIS = endpoints.c.id == sa.bindparam("endpoint")
_LOAD = sa.select(endpoints).where(_THIS)
_UPDATE = endpoints.update().where(_THIS)
_RECOVERED = _UPDATE.where(endpoints.c.failing_since.is_not(None)).values(failing_since=None)


class WebhookSender:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._target: _Target | None = None

    async def prepare(self, tx: Tx, due: Sequence[Claimed]) -> list[Send | Outcome]:
        endpoint = await tx.first(_LOAD, {"endpoint": due[0].endpoint_id})
        if endpoint is None:
            return [Outcome(delivery, Status.CANCELLED, DELETED) for delivery in due]
        self._target = target = _Target(self._runtime, tx, endpoint)
        return [
            # A dead letter, so that it can be replayed once the endpoint is back.
            Outcome(delivery, Status.FAILED, rules.DISABLED)
            if endpoint.disabled_reason and delivery.type != rules.TEST_EVENT
            else Send([delivery], partial(target.attempt, delivery))
            for delivery in due
        ]

    async def settle(self, tx: Tx, outcomes: Sequence[Outcome]) -> None:
        tried = [o for o in outcomes if o.attempted and o.delivery.type != rules.TEST_EVENT]
        if self._target is None or not tried:
            return
        this = {"endpoint": self._target.id}
        if all(outcome.status == Status.SENT for outcome in tried):
            await tx.execute(_RECOVERED, this)
            return
        endpoint = await tx.first(_LOAD.with_for_update(), this)
        if endpoint is None:
            return
        since = rules.streak_start(endpoint.failing_since, endpoint.last_failed_at, tx.now)
        if any(outcome.status == Status.SENT for outcome in tried):
            since = tx.now
        disabling = None if endpoint.disabled_reason else self._target.reason_to_disable
        disabled = endpoint.disabled_reason or disabling
        health = {"failing_since": since, "last_failed_at": tx.now, "disabled_reason": disabled}
        await tx.execute(_UPDATE, this | health)
        events = [
            {"type": rules.FAILED_EVENT, "data": _failure(endpoint, outcome, disabled)}
            for outcome in tried
            # The news of a failure raises none of its own, or two dead endpoints would never stop.
            if outcome.status == Status.FAILED
            and (disabling or outcome.delivery.type != rules.FAILED_EVENT)
        ]
        await enqueue(tx, EVENT, *events)


class _Target:
    """An endpoint as it stood when the round began."""

    def __init__(self, runtime: Runtime, tx: Tx, endpoint: Row) -> None:
        self.id = endpoint.id
        self.reason_to_disable: str | None = None
        self._poster = runtime.resource(Poster)
        self._url = httpx.URL(endpoint.url)
        self._addresses: asyncio.Task[list[httpx.URL]] | None = None
        overlapping = [o["secret"] for o in endpoint.old_secrets if o["until"] > tx.now.timestamp()]
        self._keys = [Webhook(runtime.secrets.decrypt(s)) for s in (endpoint.secret, *overlapping)]
        self._backoff = Backoff(tx.settings.webhooks_retry_seconds)
        self._max_attempts = tx.settings.webhooks_max_attempts
        self._began_at, self._began = tx.now, time.monotonic()
        since = rules.streak_start(endpoint.failing_since, endpoint.last_failed_at, tx.now)
        self._failing_for = tx.now - since

    async def attempt(self, delivery: Claimed) -> list[Outcome]:
        began = time.monotonic()
        answer = await self._post(delivery)
        outcome = Outcome(
            delivery,
            Status.FAILED if answer.reason else Status.SENT,
            answer.reason,
            attempted=True,
            http_status=answer.http_status,
            duration_ms=round((time.monotonic() - began) * 1000),
        )
        if delivery.type == rules.TEST_EVENT:
            return [outcome]
        if answer.reason is None:
            self._failing_for = timedelta()
        elif reason := rules.reason_to_disable(answer.http_status, self._failing_for):
            self.reason_to_disable = reason
        elif (failures := delivery.attempts + 1) < self._max_attempts:
            wait = self._backoff.after(failures, answer.retry_after)
            outcome = replace(outcome, status=Status.PENDING, wait=wait)
        return [outcome]

    async def _post(self, delivery: Claimed) -> Answer:
        # One look-up for the round. Every request goes to an address that it passed.
        self._addresses = self._addresses or asyncio.create_task(self._poster.addresses(self._url))
        try:
            addresses = await self._addresses
        except AddressError as error:
            return Answer(error.reason)
        body = to_json(delivery.content)
        now = self._began_at + timedelta(seconds=time.monotonic() - self._began)
        headers = rules.signed_headers(self._keys, str(delivery.message_id), now, body)
        return await self._poster.post(self.id, self._url, addresses, headers, body)


def _failure(endpoint: Row, outcome: Outcome, disabled: str | None) -> dict[str, object]:
    delivery = outcome.delivery
    return {
        "endpoint_id": str(endpoint.id),
        "host": httpx.URL(endpoint.url).host,
        "description": endpoint.description,
        "delivery_id": str(delivery.id),
        "event_type": delivery.type,
        "attempts": delivery.attempts + 1,
        "reason": outcome.reason,
        "disabled": disabled is not None,
    }
