import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from ntf.db import migrate
from ntf.submissions import producers


@pytest.fixture
def producer_url():
    """Makes a database role that submits for a tenant as a service, and gives its URL."""

    def make(org, service="payroll"):
        role, owner_url = f"{service}_{org.tenant}", org.runtime.config.database_owner_url
        with migrate.as_owner(owner_url) as owner:
            owner.exec_driver_sql(f"CREATE ROLE {role} LOGIN PASSWORD 'test'")
            allowed = producers.Producer(role=role, service=service, tenants=[org.tenant])
            producers.grant(owner, allowed)
        return make_conninfo(owner_url, user=role, password="test")

    return make


@pytest.fixture
def payroll(idle_org, producer_url):
    with psycopg.connect(producer_url(idle_org)) as connection:
        yield connection
