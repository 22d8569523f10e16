"""Who can act on which task, and who may read which instance, as SQL.

`ACTIONABLE` is `Change.who_can_act` seen from the other end; a property test holds them equal.
"""

from typing import Any

import sqlalchemy as sa

from ntf.access.permissions import Caller, Permission
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.rules.facts import MAX_HOPS
from ntf.db import Tx

# `reach` walks back from :me to each person whose tasks of a type come to :me; `path` lists
# the delegates from there, ending with :me.
_REACH = f"""
    in_force AS NOT MATERIALIZED (
        SELECT delegator, delegate, request_types FROM ntf.delegations d
        WHERE revoked_at IS NULL AND starts_at <= :now AND :now < ends_at
          AND (SELECT status FROM ntf.people WHERE id = d.delegator) = 'ACTIVE'
          AND (SELECT status FROM ntf.people WHERE id = d.delegate) = 'ACTIVE'
    ),
    reach (holder, request_type, path) AS (
        SELECT CAST(:me AS text), key, ARRAY[]::text[] FROM ntf.request_types
        WHERE key <> '{PROPOSAL}' AND EXISTS (SELECT FROM in_force WHERE delegate = :me)
        UNION ALL
        SELECT d.delegator, r.request_type, r.holder || r.path
        FROM reach r JOIN in_force d ON d.delegate = r.holder
        WHERE cardinality(r.path) < {MAX_HOPS} AND d.delegator <> ALL(r.path)
          AND (r.request_type = ANY(d.request_types) OR d.request_types IS NULL AND NOT EXISTS (
              SELECT FROM in_force named
              WHERE named.delegator = d.delegator AND r.request_type = ANY(named.request_types)))
    )
"""

# Whether `r` of `reach` lets :me act on someone else's task `t`, of the instance `i`.
STANDS_IN = """
    r.holder = t.assignee AND r.holder <> :me AND t.closed_at IS NULL
    AND i.request_type = r.request_type AND i.requester <> ALL(r.path) AND :me <> ALL(i.barred)
    AND NOT coalesce(i.barred_by_step @> jsonb_build_array(jsonb_build_object(
        'step', t.step, 'key', t.group -> 'key', 'barred', ARRAY[CAST(:me AS text)])), false)
    AND NOT (:bar_reports AND i.requester IS NOT DISTINCT FROM
        (SELECT manager_id FROM ntf.people WHERE id = :me))
"""

# Table expressions for WITH RECURSIVE. `actionable` has the open tasks that :me can act on. It
# looks up an instance for each delegated one, so call `plan_afresh` before reading it.
ACTIONABLE = f"""
    {_REACH},
    actionable AS NOT MATERIALIZED (
        SELECT t.*, ARRAY[]::text[] AS path FROM ntf.tasks t
        WHERE t.assignee = :me AND t.closed_at IS NULL
        UNION ALL
        SELECT t.*, r.path FROM (SELECT DISTINCT holder FROM reach WHERE holder <> :me) h,
        LATERAL (
            SELECT * FROM ntf.tasks WHERE assignee = h.holder AND closed_at IS NULL OFFSET 0) t,
        LATERAL (SELECT * FROM ntf.instances WHERE id = t.instance_id OFFSET 0) i,
        LATERAL (SELECT path FROM reach r WHERE {STANDS_IN} OFFSET 0) r
    )
"""

WITH_VISIBILITY = f"WITH RECURSIVE {ACTIONABLE}"

# A condition on the instance `i`, after WITH_VISIBILITY. Cheap tests first.
MAY_READ = f"""(
    :reads_all OR :me IN (i.requester, i.initiator)
    OR EXISTS (
        SELECT FROM ntf.tasks t WHERE instance_id = i.id AND (
            assignee = :me OR closed_by = :me AND decision IS NOT NULL
            OR EXISTS (SELECT FROM reach r WHERE {STANDS_IN} OFFSET 0)) OFFSET 0)
    OR EXISTS (SELECT FROM ntf.readers WHERE instance_id = i.id AND person_id = :me OFFSET 0)
    OR EXISTS (
        SELECT FROM ntf.grants g JOIN ntf.people p ON p.id = i.requester
        WHERE g.person_id = :me AND g.role = 'hr_manager'
          AND g.location IN ('', p.location) AND g.department IN ('', p.department) OFFSET 0)
    OR i.requester IN (SELECT ntf.people_below(ARRAY[CAST(:me AS text)]))
)"""

# MAY_READ seen from the other end, for someone who does not read all. A test holds them equal.
# Each gives ids of instances, once each, and :overseen is the answer to OVERSEEN.
WAYS_TO_READ = (
    "SELECT id FROM ntf.instances WHERE requester = ANY(:overseen)",
    "SELECT id FROM ntf.instances WHERE initiator = :me AND initiator <> requester",
    *(
        f"SELECT DISTINCT instance_id AS id FROM {rows} ORDER BY 1 DESC"
        for rows in (
            "actionable",
            "ntf.tasks WHERE assignee = :me AND closed_at IS NOT NULL",
            "ntf.tasks WHERE closed_by = :me AND closed_by <> assignee AND decision IS NOT NULL",
            "ntf.readers WHERE person_id = :me",
        )
    ),
)
# The people of whom :me reads every request.
OVERSEEN = """
    SELECT CAST(:me AS text) UNION SELECT ntf.people_below(ARRAY[CAST(:me AS text)])
    UNION SELECT p.id FROM ntf.grants g, ntf.people p
    WHERE g.person_id = :me AND g.role = 'hr_manager'
      AND g.location IN ('', p.location) AND g.department IN ('', p.department)
"""

READABLE = sa.text(f"""
    {WITH_VISIBILITY}
    SELECT request_type, subject FROM ntf.instances i WHERE id = :id AND {MAY_READ}
""")

# Who sees private comments. No service (:me is empty): it may show the requester what it reads.
SEES_PRIVATE = ":me NOT IN ('', i.requester, i.initiator)"


def viewer(tx: Tx, caller: Caller) -> dict[str, Any]:
    """The parameters of the SQL above."""
    if caller.person is None:
        caller.require(Permission.INSTANCE_READ)
    return {
        "me": caller.person or "",
        "now": tx.now,
        "bar_reports": tx.settings.delegation_bar_reports,
        "reads_all": caller.can(Permission.INSTANCE_READ),
    }
