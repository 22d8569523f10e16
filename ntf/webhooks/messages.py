"""Turns events into deliveries."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

import sqlalchemy as sa

from ntf.db import Tx
from ntf.deliveries import queue
from ntf.deliveries.models import WEBHOOK, NewDelivery, Status
from ntf.outbox.entries import Entry, Event
from ntf.runtime import Runtime
from ntf.webhooks import rules
from ntf.webhooks.tables import webhook_endpoints as endpoints

_ENDPOINTS = sa.select(*endpoints.c["id", "event_types", "disabled_reason"])


async def fan_out(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    """The outbox's consumer. For a tenant with no endpoint it is one small query."""
    for endpoint_id, patterns, disabled in await tx.all(_ENDPOINTS):
        wanted = [entry for entry in entries if rules.wants(patterns, entry.body["type"])]
        events = [(entry.id, Event.of(entry)) for entry in wanted]
        new = [
            delivery_of(tx, endpoint_id, message_id, event)
            for message_id, event in events
            if not _about_itself(event, endpoint_id)
        ]
        if disabled:  # Dead letters from the start: they cost no workflow, and can be replayed.
            new = [replace(each, status=Status.FAILED, reason=rules.DISABLED) for each in new]
        await queue.schedule(tx, new)


def delivery_of(tx: Tx, endpoint_id: UUID, message_id: UUID, event: Event) -> NewDelivery:
    payload = {
        "id": event.id,
        "type": event.type,
        "timestamp": event.at,
        "tenant": tx.tenant,
        "data": event.data,
    }
    return NewDelivery(
        channel=WEBHOOK,
        type=event.type,
        endpoint_id=endpoint_id,
        message_id=message_id,
        content=payload,
    )


def _about_itself(event: Event, endpoint_id: UUID) -> bool:
    return event.type == rules.FAILED_EVENT and event.data.get("endpoint_id") == str(endpoint_id)
