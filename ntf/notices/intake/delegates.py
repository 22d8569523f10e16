"""A task's notice stops asking a delegate who can no longer act on it."""

from collections.abc import Sequence

import sqlalchemy as sa

from ntf.access.permissions import Caller
from ntf.approvals.reading.visibility import ACTIONABLE, viewer
from ntf.db import Tx
from ntf.deliveries import queue
from ntf.notices.planning import planner
from ntf.outbox.entries import Entry
from ntf.runtime import Runtime

# A grant for one type takes those tasks from the delegator's other delegates, and so from theirs.
_REACHED = sa.text("""
    WITH RECURSIVE reached (person) AS (
        SELECT unnest(CAST(:people AS text[]))
        UNION SELECT d.delegate FROM reached JOIN ntf.delegations d ON d.delegator = person
        WHERE d.starts_at <= :now AND d.ends_at > CAST(:now AS timestamptz) - interval '30 days'
    ) SELECT person FROM reached
""")
# A tenant's own notice types may tell people of tasks that were never theirs.
_WITHDRAW = sa.text(f"""
    WITH RECURSIVE {ACTIONABLE}, lost AS MATERIALIZED (
        SELECT task_id FROM ntf.notices
        WHERE recipient = :me AND in_app AND withdrawn_at IS NULL AND task_id IS NOT NULL
        EXCEPT SELECT id FROM actionable
    )
    UPDATE ntf.notices SET withdrawn_at = :now, withdrawn_reason = 'delegation_ended'
    WHERE task_id = ANY(ARRAY(
            SELECT task_id FROM lost
            WHERE (SELECT closed_at IS NULL FROM ntf.tasks WHERE id = lost.task_id)))
      AND recipient = :me AND withdrawn_at IS NULL AND starts_with(type, 'ntf.task_')
    RETURNING id
""")


async def withdraw_lost_tasks(runtime: Runtime, tx: Tx, entries: Sequence[Entry]) -> None:
    named = {person for entry in entries for person in entry.body["people"]}
    await planner.lock(tx)
    for person in await tx.scalars(_REACHED, {"people": list(named), "now": tx.now}):
        withdrawn = await tx.scalars(_WITHDRAW, viewer(tx, Caller(tx.tenant, person)))
        await queue.cancel(tx, withdrawn, "delegation_ended")
