"""Request types, chains, instances and delegations."""

from ntf.db.migrations.helpers import create_tenant_table, run

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    create_tenant_table(
        "request_types",
        """
        key text NOT NULL,
        label text NOT NULL,
        owner text,
        context_schema json,
        handler_task_queue text,
        handlers text[] NOT NULL,
        url text,
        retired_at timestamptz
        """,
        key="key",
    )
    create_tenant_table(
        "chains",
        """
        request_type text NOT NULL,
        version integer NOT NULL,
        chain jsonb NOT NULL,
        created_at timestamptz NOT NULL,
        created_by text NOT NULL,
        published_at timestamptz,
        effective_on date
        """,
        key="request_type, version",
    )
    create_tenant_table(
        "instances",
        """
        id uuid NOT NULL,
        request_type text NOT NULL,
        subject text NOT NULL,
        state jsonb NOT NULL,
        requester text NOT NULL,
        initiator text NOT NULL,
        title text,
        version integer NOT NULL,
        status text NOT NULL,
        stuck boolean NOT NULL,
        handler_failed boolean NOT NULL,
        needs_workflow boolean NOT NULL,
        barred text[] NOT NULL,
        concerns text[] NOT NULL,
        created_at timestamptz NOT NULL,
        closed_at timestamptz,
        UNIQUE (tenant, request_type, subject)
        """,
    )
    create_tenant_table(
        "tasks",
        """
        id uuid NOT NULL,
        instance_id uuid NOT NULL,
        assignee text NOT NULL,
        step integer NOT NULL,
        step_name text NOT NULL,
        revision integer NOT NULL,
        status text NOT NULL,
        escalation_level integer NOT NULL,
        created_at timestamptz NOT NULL,
        due_at timestamptz,
        closed_at timestamptz,
        closed_by text,
        closed_reason text,
        decision text
        """,
    )
    create_tenant_table(
        "timeline",
        """
        instance_id uuid NOT NULL,
        seq integer NOT NULL,
        at timestamptz NOT NULL,
        kind text NOT NULL,
        revision integer NOT NULL,
        step integer,
        actor text,
        acting_for text,
        via text[] NOT NULL,
        person text,
        auto boolean NOT NULL,
        comment text,
        reason text,
        context jsonb
        """,
        key="instance_id, seq",
    )
    create_tenant_table(
        "commands",
        "instance_id uuid NOT NULL, id text NOT NULL, digest text NOT NULL, refusal jsonb",
        key="instance_id, id",
    )
    create_tenant_table(
        "delegations",
        """
        id uuid NOT NULL,
        delegator text NOT NULL,
        delegate text NOT NULL,
        starts_on date NOT NULL,
        ends_on date NOT NULL,
        request_types text[],
        starts_at timestamptz NOT NULL,
        ends_at timestamptz NOT NULL,
        announced_at timestamptz,
        revoked_at timestamptz
        """,
    )
    run("""
        CREATE INDEX instances_by_requester ON ntf.instances (tenant, requester, id);
        CREATE INDEX instances_unfinished ON ntf.instances (tenant, id) WHERE needs_workflow;
        CREATE INDEX instances_unheard ON ntf.instances (tenant, id) WHERE handler_failed;
        CREATE INDEX tasks_by_instance ON ntf.tasks (tenant, instance_id);
        CREATE INDEX tasks_open ON ntf.tasks (tenant, assignee, id) WHERE closed_at IS NULL;
        CREATE INDEX timeline_automatic ON ntf.timeline (tenant, at) WHERE auto;
        CREATE INDEX delegations_by_delegator ON ntf.delegations (tenant, delegator, ends_at);
        CREATE INDEX delegations_by_delegate ON ntf.delegations (tenant, delegate, ends_at);

        -- Append-only, but for the columns that erasing a person must blank.
        REVOKE UPDATE, DELETE ON ntf.timeline FROM ntf_service;
        GRANT UPDATE (actor, acting_for, via, person, comment, reason, context)
            ON ntf.timeline TO ntf_service;
    """)
