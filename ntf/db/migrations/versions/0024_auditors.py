"""The tenants that have a role named `auditor` of their own, and an index of decisions."""

from ntf.db.migrations.helpers import run

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    # A role that a rule names counts though nobody holds it: it will be granted for that rule.
    run("""
        CREATE INDEX timeline_decisions ON ntf.timeline (tenant, at)
            WHERE kind IN ('APPROVED', 'KEPT', 'REJECTED', 'SENT_BACK') OR auto;
        ALTER TABLE ntf.tenants ADD own_auditor_role boolean NOT NULL DEFAULT false;
        UPDATE ntf.tenants SET own_auditor_role = true
        WHERE settings ->> 'fallback_approver_role' = 'auditor' OR tenant IN (
            SELECT tenant FROM ntf.grants WHERE role = 'auditor'
            UNION SELECT tenant FROM ntf.request_types WHERE 'auditor' = ANY(raised_by)
            UNION SELECT tenant FROM ntf.chains WHERE chain @? '$.**.role ? (@ == "auditor")'
            UNION SELECT tenant FROM ntf.subscriptions
                WHERE recipients @? '$.**.role ? (@ == "auditor")'
        );
    """)
