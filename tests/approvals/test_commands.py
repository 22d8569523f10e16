"""`ntf workflows`, and a real org chart from its import to its approvers."""

import asyncio
import csv
import json
import uuid
from pathlib import Path

import pytest

from ntf.errors import Invalid
from ntf_client import Approvals
from tests.support.cli import ntf
from tests.support.desk import Desk, holders, ok
from tests.support.oracle_hr import ORACLE, needs_oracle_hr
from tests.support.org import Org

CHAIN = Path(__file__).parents[2] / "examples" / "leave_chain.yaml"


async def workflows(desk, *arguments):
    return (
        await ntf(desk.org.runtime, "workflows", *arguments, "--tenant", desk.org.tenant)
    ).stdout


async def test_a_file_is_tried_then_published_and_applying_it_again_changes_nothing(desk):
    context = ("--context", '{"days": 4}')
    assert "2. HR: hana, hugo" in await workflows(
        desk, "preview", CHAIN, "--requester", "eve", *context
    )
    trial = json.loads(await workflows(desk, "dry-run", CHAIN, *context, "--json"))
    assert (trial["people"], len(trial["changed"])) == (11, 11)
    assert await workflows(desk, "apply", CHAIN) == "Published leave version 2.\n"
    assert await workflows(desk, "apply", CHAIN) == "Unchanged: leave version 2.\n"
    assert "Other approvers than today: 0" in await workflows(desk, "dry-run", "leave", *context)


async def test_a_misspelt_request_type_does_not_pass_for_the_one_that_was_meant(desk, tmp_path):
    (file := tmp_path / "chain.yaml").write_text(CHAIN.read_text().replace(": leave", ": leave."))
    done = await ntf(desk.org.runtime, "workflows", "apply", file, "--tenant", desk.org.tenant)
    assert done.stderr.startswith("'leave.' is a new request type; did you mean 'leave'?\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_saved_on_windows_is_the_same_chain(desk, tmp_path, encoding):
    saved = tmp_path / "chain.yaml"
    saved.write_text(CHAIN.read_text(), encoding, newline="\r\n")
    await workflows(desk, "apply", CHAIN)
    assert "Unchanged" in await workflows(desk, "apply", saved)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("request_type: x\nsteps: [", "not valid YAML"),
        ("request_type: x\nsteps: []\nsteps: []", "'steps' appears twice"),
        ("request_type: x\nstep: []", "did you mean 'steps'"),
        ("steps: [{resolver: DEPARTMENT_HEAD}]", "request_type: is required"),
        (
            "request_type: x\nsteps: [{resolver: SPECIFIC_USER, resolver_args: {people: [007]}}]",
            "'007'",
        ),
        ("---\nrequest_type: x\nsteps: [{resolver: DEPARTMENT_HEAD}]\n" * 2, "x appears twice"),
        ("request_type:\u00a0x\nsteps: []", "Line 1 has a no-break space"),
        ("effective_from: 01/03/2027", "effective_from: must be a date written as YYYY-MM-DD"),
        ("", "is empty"),
    ],
)
async def test_a_file_that_is_no_chain_is_refused_with_the_cause(desk, tmp_path, text, cause):
    (tmp_path / "chain.yaml").write_text(text)
    with pytest.raises(Invalid, match=cause):
        await workflows(desk, "apply", tmp_path / "chain.yaml")


@needs_oracle_hr
async def test_everyone_in_oracles_sample_reaches_the_manager_that_the_file_names(runtime, app):
    tenant = f"oracle-{uuid.uuid4().hex[:8]}"
    employees = ORACLE / "employees.csv"
    await ntf(runtime, "tenant", "create", tenant)
    await ntf(runtime, "people", "import", employees, "--tenant", tenant)
    rows = csv.DictReader(employees.read_text().splitlines())
    managers = {row["employee_id"]: row["manager_id"] for row in rows}

    leave, slots = Approvals(runtime.temporal, tenant, "leave"), asyncio.Semaphore(8)

    async def file(person):
        async with slots:
            await leave.start(person, requester=person, context={"days": 1})

    await asyncio.gather(*map(file, managers))
    org = Org(runtime, app, tenant)
    filed = ok(await Desk(org, await org.service()).module.get("/instances?limit=200"))["items"]
    assert len(filed) == 107
    assert {found["requester"]: "".join(holders(found)) for found in filed} == managers
    # The president has no manager, and the file grants nobody the fallback role.
    assert [found["requester"] for found in filed if found["status"] == "BLOCKED"] == ["100"]
