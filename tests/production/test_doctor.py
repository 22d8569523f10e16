import psycopg
import pytest

from ntf import temporal
from ntf.config import Config
from ntf.observability.doctor import examine, judge_temporal_version, judge_workers
from ntf.runtime import open_runtime
from ntf.worker_roles import WorkerRole


async def findings(variables, verdict, namespace=None):
    settings = {name[4:].lower(): v for name, v in variables.items() if name.startswith("NTF_")}
    # The suite's own namespace is served by a worker, so only the planted fault remains.
    client = await temporal.connect(variables["TEMPORAL_ADDRESS"], namespace or "default")
    async with open_runtime(Config(**settings), client) as runtime:
        return {f.subject: f.detail for f in await examine(runtime) if f.verdict == verdict}


async def failures(variables, namespace=None):
    return await findings(variables, "FAIL", namespace)


pytestmark = pytest.mark.usefixtures("runtime")


async def test_doctor_finds_a_table_without_isolation_and_a_late_outbox(installation):
    with psycopg.connect(installation["NTF_DATABASE_OWNER_URL"]) as connection:
        connection.execute("""
            ALTER TABLE ntf.people DISABLE ROW LEVEL SECURITY;
            INSERT INTO ntf.outbox (tenant, id, kind, body, available_at)
            VALUES ('system', gen_random_uuid(), 'event', '{}', now() - interval '5 minutes')
        """)

    found = await failures(installation)

    assert found.keys() == {"Tenant isolation", "Outbox"}
    assert "does not hold on: people." in found["Tenant isolation"]


async def test_doctor_reports_every_server_that_is_wrong_and_no_password(empty_installation, stack):
    wrong = {
        "NTF_DATABASE_URL": f"postgresql://ntf:hunter2@127.0.0.1:{stack.postgres.port}/ntf",
        "NTF_SMTP_URL": f"smtp://ntf:hunter2@127.0.0.1:{stack.ports.reserve()}",
    }

    found = await failures(empty_installation | wrong, namespace="misspelt")

    assert "password authentication failed" in found["PostgreSQL"]
    assert "Namespace misspelt is not found" in found["Temporal"]
    assert "smtp_unreachable" in found["E-mail"]
    assert "hunter2" not in str(found)


async def test_doctor_asks_for_the_upgrade_of_an_empty_database(empty_installation):
    assert "ntf db upgrade" in (await failures(empty_installation))["Schema"]


@pytest.mark.parametrize(
    ("version", "verdict"),
    [
        ("1.27.4", "FAIL"),
        ("1.9.0", "FAIL"),
        ("1.28.0", "ok"),
        ("1.100.0-rc1", "ok"),
        ("2.0.0", "ok"),
        ("", "warn"),
    ],
)
def test_doctor_requires_a_temporal_that_is_fit_for_update_with_start(version, verdict):
    assert judge_temporal_version(version).verdict == verdict


async def test_doctor_warns_of_an_unchecked_secret_and_of_trusted_addresses(installation):
    with psycopg.connect(installation["NTF_DATABASE_OWNER_URL"]) as connection:
        assert "Nothing to check" in (await findings(installation, "warn"))["Secret"]
        connection.execute(
            "INSERT INTO ntf.oidc_providers VALUES ('system', '', '', '', '', NULL, true)"
        )

    assert "is on for: system." in (await findings(installation, "warn"))["Single sign-on"]


def test_doctor_names_the_role_that_no_worker_has():
    found = judge_workers({WorkerRole.APPROVALS: 2, WorkerRole.DELIVERIES: 0})
    assert found.verdict == "FAIL"
    assert "ntf worker --role deliveries" in found.detail
