"""Counting open work, and finding the tenants that have any, in one statement each."""

from ntf.db.migrations.helpers import create_definer_function

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    create_definer_function(
        "tenants_with_open_work()",
        "SETOF text",
        """
        SELECT tenant FROM ntf.tenants t
        WHERE EXISTS (SELECT FROM ntf.instances WHERE tenant = t.tenant AND needs_workflow OFFSET 0)
           OR EXISTS (
               SELECT FROM ntf.deliveries WHERE tenant = t.tenant AND finished_at IS NULL OFFSET 0)
        """,
    )
    # Tenant by tenant, since that is how every index begins. `marked` rows are the stuck among
    # open instances, and the due among unfinished deliveries.
    create_definer_function(
        "backlog(moment timestamptz, recent_id uuid, only_tenant text)",
        """TABLE (
            measure text, channel text, status text, total bigint, marked bigint, oldest timestamptz
        )""",
        """
        SELECT measure, channel, status, count(*), count(*) FILTER (WHERE marked), min(since)
        FROM ntf.tenants t, LATERAL (
            SELECT 'outbox_due', NULL, NULL, false, available_at FROM ntf.outbox
            WHERE tenant = t.tenant AND status = 'PENDING' AND available_at <= moment
            UNION ALL
            SELECT 'outbox_parked', NULL, NULL, false, NULL FROM ntf.outbox
            WHERE tenant = t.tenant AND status = 'PARKED'
            UNION ALL
            SELECT 'open_instances', NULL, status, stuck, NULL FROM ntf.instances
            WHERE tenant = t.tenant AND needs_workflow AND closed_at IS NULL
            UNION ALL
            SELECT 'failed_handlers', NULL, NULL, false, NULL FROM ntf.instances
            WHERE tenant = t.tenant AND handler_failed
            UNION ALL
            SELECT 'due_deliveries', channel, NULL, not_before <= moment, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND finished_at IS NULL
            UNION ALL
            SELECT 'retrying_deliveries', channel, NULL, false, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND finished_at IS NULL AND status = 'PENDING' AND attempts > 0
            UNION ALL
            SELECT 'recent_deliveries', channel, status, false, NULL FROM ntf.deliveries
            WHERE tenant = t.tenant AND id >= recent_id
            OFFSET 0
        ) AS work (measure, channel, status, marked, since)
        WHERE only_tenant IS NULL OR t.tenant = only_tenant
        GROUP BY measure, channel, status
        """,
    )
