"""Step ids, several open steps, lines, and the person fields that routing reads."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    run("""
        ALTER TABLE ntf.request_types ADD lines jsonb;
        ALTER TABLE ntf.instances ADD barred_by_step jsonb;
        ALTER TABLE ntf.tasks ADD step_id text, ADD "group" jsonb;
        ALTER TABLE ntf.timeline
            ADD step_id text, ADD "group" jsonb, ADD lines jsonb, ADD approved_revision integer;
        GRANT UPDATE (step_id, "group", lines) ON ntf.timeline TO ntf_service;
    """)
    create_tenant_table(
        "person_fields", "key text NOT NULL, label text NOT NULL, type text NOT NULL", key="key"
    )
    create_tenant_table(
        "person_attributes",
        "person_id text NOT NULL, field text NOT NULL, value jsonb NOT NULL",
        key="person_id, field",
    )
