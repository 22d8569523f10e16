"""Comments and questions."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    create_tenant_table(
        "comments",
        """
        id uuid NOT NULL,
        instance_id uuid NOT NULL,
        at timestamptz NOT NULL,
        revision integer NOT NULL,
        actor text NOT NULL,
        comment text,
        comment_erased boolean,
        private boolean NOT NULL,
        attachments uuid[] NOT NULL,
        key text
        """,
        key="instance_id, id",
    )
    create_tenant_table(
        "questions",
        """
        id uuid NOT NULL,
        instance_id uuid NOT NULL,
        task_id uuid NOT NULL,
        asker text NOT NULL,
        person text NOT NULL,
        status text NOT NULL,
        asked_at timestamptz NOT NULL,
        closed_at timestamptz,
        command_id text
        """,
    )
    run("""
        ALTER TABLE ntf.timeline ADD question_id uuid, ADD attachments uuid[];
        CREATE INDEX questions_by_instance ON ntf.questions (tenant, instance_id);
        CREATE INDEX questions_open ON ntf.questions (tenant, person, id) WHERE closed_at IS NULL;
        REVOKE UPDATE, DELETE ON ntf.comments FROM ntf_service;
        GRANT UPDATE (actor, comment, comment_erased) ON ntf.comments TO ntf_service;
    """)
