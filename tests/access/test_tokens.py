import uuid
from datetime import timedelta

import pytest
import sqlalchemy as sa

from ntf.access.issuing import KeyRequest, issue_key
from ntf.access.permissions import Caller
from ntf.access.tables import audit, tokens
from ntf.access.tokens import authenticate
from ntf.errors import Conflict, Invalid, Unauthenticated
from tests.support.cli import ntf
from tests.support.org import Org


async def test_a_new_tenants_first_person_is_its_owner_and_admin(idle_runtime, idle_app):
    key = f"t{uuid.uuid4().hex[:10]}"
    options = ["--timezone", "Asia/Kolkata", "--admin", "1", "--email", "one@example.com"]
    await ntf(idle_runtime, "tenant", "create", key, *options)
    printed = (await ntf(idle_runtime, "token", "--tenant", key, "--person", "1")).stdout
    client = Org(idle_runtime, idle_app, key).http(printed.removesuffix("\n"))
    roles = (await client.get("/people/1")).json()["roles"]
    assert [role["role"] for role in roles] == ["hr_admin", "org_owner"]
    assert (await client.get("/settings")).json()["timezone"] == "Asia/Kolkata"
    with pytest.raises(Conflict, match="already exists"):
        await ntf(idle_runtime, "tenant", "create", key)


async def test_a_key_is_stored_hashed_and_works_until_it_is_revoked(idle_org):
    def run(*words):
        return ntf(idle_org.runtime, "token", *words, "--tenant", idle_org.tenant)

    key = (await run("--service", "hris", "--role", "directory")).stdout.strip()
    assert (await idle_org.http(key).get("/people/eve")).status_code == 200
    async with idle_org.tx() as tx:
        stored = str([await tx.all(sa.select(table)) for table in (tokens, audit)])
    assert "hris" in stored
    assert key.split("_")[1] not in stored

    token_id, holder, *_ = (await run("list")).stdout.split("\t")
    assert holder == "service hris (directory)"
    await run("revoke", token_id)
    assert (await idle_org.http(key).get("/people/eve")).status_code == 401
    assert (await run("list")).stdout == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either --person or --service"),
        (["--person", "nobody"], "nobody has the id"),
        (["--person", "eve", "--role", "hr_admin"], "--role is for services"),
        (["--service", "x", "--role", "root"], "unknown role 'root'"),
    ],
)
async def test_a_token_that_could_not_work_is_not_issued(idle_org, options, cause):
    with pytest.raises(Invalid, match=cause):
        await ntf(idle_org.runtime, "token", "--tenant", idle_org.tenant, *options)


async def test_a_host_application_signs_its_user_in_for_a_day(idle_org):
    host = await idle_org.service(roles=["identity"])
    token = (await host.post("/tokens", json={"person": "eve"})).json()["token"]
    async with idle_org.tx() as tx:
        assert (await authenticate(tx, token)).person == "eve"
    with pytest.raises(Unauthenticated):
        async with idle_org.tx(now=tx.now + timedelta(hours=24)) as later:
            await authenticate(later, token)


async def test_not_even_an_owner_can_sign_in_as_someone_else(idle_org):
    omar = await idle_org.person("omar")
    assert (await omar.post("/tokens", json={"person": "max"})).status_code == 403


async def test_a_token_is_no_use_under_another_tenants_name(idle_org):
    other = await Org.create(idle_org.runtime, idle_org.app)
    token = (await idle_org.person("ada")).headers["authorization"].removeprefix("Bearer ")
    for tenant in (other.tenant, "missing"):
        client = other.http(token.replace(idle_org.tenant, tenant))
        assert (await client.get("/people")).status_code == 401


async def test_a_key_that_could_do_nothing_is_not_issued(idle_org):
    async with idle_org.tx() as tx:
        with pytest.raises(Invalid, match="roles: choose at least one"):
            await issue_key(tx, Caller.operator(tx.tenant), KeyRequest(service="hris", roles=()))
