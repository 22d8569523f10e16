"""What one person was not sent, where that left no delivery to show in the history."""

from datetime import datetime
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ntf.access.permissions import Caller, Permission
from ntf.db import Tx
from ntf.deliveries.cures import cure_for
from ntf.phrases import Phrased
from ntf.values import Model, Text

_OMISSIONS = sa.text("""
    WITH found (channel, reason, type, request_id, at) AS (
        -- Channels that a notice of theirs did not use.
        SELECT step ->> 'channel', step ->> 'reason', n.type, n.request_id, n.created_at
        FROM ntf.notices n, jsonb_array_elements(n.explanation) step
        WHERE n.recipient = :person AND step ? 'channel'
          AND NOT (step ->> 'channel' = 'IN_APP' AND n.in_app)
          AND step ->> 'reason' NOT IN ('default', 'mandatory', 'shortened')
          AND NOT EXISTS (
              SELECT FROM ntf.deliveries d
              WHERE d.notice_id = n.id AND d.channel = step ->> 'channel'
          )
        UNION ALL
        SELECT NULL, 'folded', type, request_id, created_at FROM ntf.notices
        WHERE recipient = :person AND collapsed_count > 0
        UNION ALL
        -- Requests that left them out.
        SELECT NULL, problem ->> 'code', r.type, r.id, r.created_at
        FROM ntf.notice_requests r, jsonb_array_elements(r.problems) problem
        WHERE r.problems <> '[]' AND problem ->> 'person' = :person
        UNION ALL
        -- Requests that were meant for them, and told nobody.
        SELECT NULL,
            CASE WHEN outcome = 'DISABLED' THEN problems -> -1 ->> 'code'
                WHEN outcome IN ('EXPIRED', 'CANCELLED', 'REPLACED') THEN lower(outcome)
                ELSE 'request_' || lower(outcome) END,
            type, id, created_at
        FROM ntf.notice_requests
        WHERE outcome NOT IN ('ACCEPTED', 'EMPTY_AUDIENCE') AND cardinality(notice_ids) = 0 AND (
            body #> '{audience,people}' ? :person OR body #> '{audience,roles}' ?|
                ARRAY(SELECT role FROM ntf.grants WHERE person_id = :person)
        )
    )
    SELECT * FROM (
        SELECT DISTINCT ON (channel, reason) *, count(*) OVER (PARTITION BY channel, reason)
        FROM found WHERE coalesce(channel = :channel, true) ORDER BY channel, reason, at DESC
    ) latest ORDER BY channel IS NOT NULL, at DESC, channel
""")


class OmissionFilter(Model):
    person_id: Text
    channel: Text | None = None


class Omission(BaseModel):
    """One reason, and how often it applied. `type`, `request_id` and `at` are of the latest."""

    channel: str | None = Field(description="Null if it kept them from every channel")
    reason: str
    advice: Phrased
    count: int
    type: str | None
    request_id: UUID
    at: datetime


class Omissions(BaseModel):
    items: list[Omission]


async def list_omissions(tx: Tx, caller: Caller, where: OmissionFilter) -> Omissions:
    caller.require(Permission.TENANT_MANAGE)
    # It is asked too seldom to earn an index, which every notice would pay for.
    await tx.allow_slow_statements()
    rows = await tx.all(_OMISSIONS, {"person": where.person_id, "channel": where.channel})
    return Omissions(
        items=[Omission(**row._mapping, advice=cure_for(row.reason).advice) for row in rows]
    )
