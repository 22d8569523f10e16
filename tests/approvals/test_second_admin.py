"""Ada and Hugo are the HR admins, Hugo only for one place. No worker runs: tests relay by hand."""

from datetime import UTC, datetime, timedelta

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from psycopg.conninfo import make_conninfo

from ntf.access import issuing, tables, tokens
from ntf.access.permissions import Caller, Grant
from ntf.approvals.chains import Chain
from ntf.approvals.chains.proposals import PROPOSAL
from ntf.approvals.commands import Command, Source, Start
from ntf.approvals.proposals import applying
from ntf.approvals.setup import versions
from ntf.approvals.setup.registering import put_request_type
from ntf.approvals.setup.request_types import RequestTypeInput
from ntf.approvals.writing.engine import Engine
from ntf.db import migrate
from ntf.errors import Forbidden, Unavailable
from ntf.ids import new_id
from ntf.outbox.tables import outbox
from tests.support.cli import ntf
from tests.support.desk import MANAGER, Desk, holders, named, ok
from tests.support.policies import BUDGET

FAY = {"steps": [named("fay")]}
TODAY = datetime.now(UTC).date()
NEXT_YEAR = str(TODAY + timedelta(days=365))


class Admins(Desk):
    async def roles(self, person, *roles):
        ok(await self.call("omar", "PUT", f"/people/{person}", {"roles": roles}))

    async def turn_on(self):
        return ok(await self.call("ada", "PATCH", "/settings", {"publishing.second_admin": True}))

    async def propose(self, method="PUT", path="/workflows/leave", body=FAY, by="ada"):
        answer = await self.call(by, method, path, body)
        assert answer.status_code == 202, answer.text
        return answer.json()

    async def request(self, proposal):
        return await self.get({"id": proposal["instance_id"]})

    async def task(self, proposal):
        return f"/tasks/{(await self.request(proposal))['tasks'][-1]['id']}"

    async def settle(self, proposal, action="approve", by="hugo"):
        await self.decide(by, {"id": proposal["instance_id"]}, action, "Because")
        return await self.outcome(proposal)

    async def outcome(self, proposal):
        await self.org.drain("proposal")
        return ok(await self.call("ada", "GET", f"/proposals/{proposal['instance_id']}"))

    async def leave(self):
        return ok(await self.module.get("/workflows/leave"))

    async def notices(self, person):
        await self.org.drain("event")
        return [n["title"] for n in ok(await self.call(person, "GET", "/notifications"))["items"]]


def asks(workflow):
    return [step["resolver_args"]["people"] for step in workflow["chain"]["steps"]]


def code(answer):
    return answer.status_code, answer.json()["code"]


@pytest.fixture
async def admins(idle_org):
    admins = Admins(idle_org, await idle_org.service())
    await admins.chain(MANAGER)
    await admins.roles("hugo", {"role": "hr_admin", "location": "Pune"})
    assert "warnings" not in await admins.turn_on()
    return admins


async def test_exactly_what_was_approved_is_published_whatever_became_of_the_draft(admins):
    draft = "/workflows/leave/versions/2"
    ok(await admins.call("ada", "POST", "/workflows/leave/versions", FAY))
    proposal = await admins.propose("POST", f"{draft}/publish", None)
    assert await admins.propose("POST", f"{draft}/publish", None) == proposal
    assert holders(await admins.request(proposal)) == ["hugo"]
    assert (await admins.leave())["version"] == 1
    ok(await admins.call("ada", "PUT", draft, {"steps": [named("ada")]}))

    done = await admins.settle(proposal)

    assert (done["status"], done["result"]["versions"]) == ("APPLIED", {"leave": 3})
    leave = await admins.leave()
    assert (asks(leave), leave["drafts"]) == ([["fay"]], [2])
    log = ok(await admins.call("ada", "GET", "/audit?action=proposal,chain.published"))["items"]
    assert [(entry["actor"], entry["action"]) for entry in log[:3]] == [
        ("hugo", "proposal.approved"),
        ("ada", "chain.published"),
        ("ada", "proposal.raised"),
    ]

    for fate, number in (("kept", 2), ("deleted", 4)):
        if fate == "deleted":
            ok(await admins.call("ada", "POST", "/workflows/leave/versions", FAY))
        draft = f"/workflows/leave/versions/{number}"
        proposal = await admins.propose("POST", f"{draft}/publish", None)
        if fate == "deleted":
            ok(await admins.call("ada", "DELETE", draft))
        assert (await admins.settle(proposal))["result"]["versions"] == {"leave": number}
    assert asks(await admins.leave()) == [["fay"]]


async def test_a_change_is_made_once_though_its_worker_dies(admins, monkeypatch):
    async def dies(*_):
        raise Unavailable("The connection is lost.")

    proposal = await admins.propose()
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(applying, "_finish", dies)
        await admins.settle(proposal)
    assert (await admins.leave())["version"] == 1

    done = await admins.outcome(proposal)
    async with admins.org.tx() as tx:  # As if it had died again, before its entry was done.
        await tx.execute(outbox.update().where(outbox.c.kind == "proposal"), {"status": "PENDING"})

    assert await admins.outcome(proposal) == done
    assert (done["status"], (await admins.leave())["version"]) == ("APPLIED", 2)


async def test_what_cannot_be_applied_changes_nothing_and_both_admins_are_told(admins):
    first = await admins.propose(body={"steps": [named("finn")]})
    second, third = await admins.propose(), await admins.propose("DELETE", body=None)
    await admins.settle(first)

    failed = await admins.settle(second)

    assert failed["status"] == "FAILED"
    assert "have changed since this was proposed" in failed["result"]["problem"]
    assert (await admins.settle(third, "reject"))["status"] == "REJECTED"
    leave = await admins.leave()
    assert (asks(leave), leave["status"]) == ([["finn"]], "LIVE")
    for person in ("ada", "hugo"):
        told = [title for title in await admins.notices(person) if title.startswith("Not done")]
        assert told == ["Not done: Publish a chain for Leave"]


async def test_unscheduling_retiring_reviving_and_turning_off_all_wait(admins):
    await admins.settle(await admins.propose(body=FAY | {"effective_from": NEXT_YEAR}))
    same = {"steps": [MANAGER]}
    assert (await admins.call("ada", "PUT", "/workflows/leave", same)).status_code == 200
    wrong = await admins.call("ada", "PUT", "/workflows/leave", {"steps": [named("nobody")]})
    assert code(wrong) == (422, "unknown_person")
    assert (await admins.call("omar", "PUT", "/workflows/leave", FAY)).status_code == 403

    await admins.propose("PUT", "/workflows/leave?scheduled=cancel", same)
    for asked, field, after in (
        (("POST", "/workflows/leave/versions/2/cancel", None), "scheduled", []),
        (("DELETE", "/workflows/leave", None), "status", "RETIRED"),
        (("PUT", "/workflows/leave", same), "status", "LIVE"),
    ):
        proposal = await admins.propose(*asked)
        assert (await admins.leave())[field] != after
        await admins.settle(proposal)
        assert (await admins.leave())[field] == after

    patch = {"publishing": {"second_admin": "off"}, "digest.hour": 7}
    proposal = await admins.propose("PATCH", "/settings", patch, by="omar")
    settings = ok(await admins.call("ada", "GET", "/settings"))
    assert (settings["publishing.second_admin"], settings["digest.hour"]) == (True, 7)
    assert holders(await admins.request(proposal)) == ["ada", "hugo"]
    await admins.settle(proposal)
    assert asks(await admins.chain(named("fay"))) == [["fay"]]


async def test_a_type_that_is_to_come_back_later_does_not_come_back_sooner_unseen(admins):
    await admins.settle(await admins.propose("DELETE", body=None))
    await admins.settle(await admins.propose(body=FAY | {"effective_from": NEXT_YEAR}))

    proposal = await admins.propose(body={"steps": [MANAGER]})

    assert (await admins.leave())["status"] != "LIVE"
    await admins.settle(proposal)
    assert (await admins.leave())["status"] == "LIVE"


async def test_a_form_or_lines_that_would_route_otherwise_wait(admins):
    path, lines = "/request-types/trip", {"field": "lines", "amount": "amount"}
    form = {"type": "object", "properties": {"abroad": {"type": "boolean"}}}
    ok(await admins.call("ada", "PUT", path, {"lines": lines, "context_schema": form}))
    steps = [BUDGET, named("fay") | {"condition": "abroad"}]
    await admins.settle(await admins.propose(path="/workflows/trip", body={"steps": steps}))
    by_nights = {"lines": lines | {"amount": "nights"}}
    renamed = {"context_schema": form | {"properties": {"overseas": {"type": "boolean"}}}}

    assert (await admins.call("ada", "PUT", path, {"label": "Journey"})).status_code == 200
    await admins.propose("PUT", path, renamed)
    proposal = await admins.propose("PUT", path, by_nights)
    given = RequestTypeInput.parse(by_nights)
    with pytest.raises(Forbidden, match="second admin"):
        async with admins.org.tx() as tx:
            await put_request_type(tx, Caller.operator(tx.tenant), "trip", given)

    assert ok(await admins.module.get(path))["lines"]["amount"] == "amount"
    assert (await admins.settle(proposal))["result"]["versions"] == {"trip": 1}
    assert ok(await admins.module.get(path))["lines"]["amount"] == "nights"
    assert (await admins.module.put(path, json={"lines": lines})).status_code == 200


async def test_only_the_requests_that_were_proposed_move(admins):
    early, own = await admins.start(), await admins.start("ada")
    await admins.settle(await admins.propose())
    path = "/workflows/leave/versions/1/move"
    listed, adas = await admins.start(), await admins.start("ada")
    ok(await admins.call("ada", "POST", path, {"comment": "Back", "dry_run": True}))
    proposal = await admins.propose("POST", path, {"comment": "Back"})
    late = await admins.start()
    foreseen = ok(await admins.call("hugo", "POST", f"/proposals/{proposal['instance_id']}/replay"))
    assert [one["outcome"] for one in foreseen["moves"]["results"]] == ["MOVED", "REFUSED"]
    assert (await admins.get(listed))["version"] == 2

    result = (await admins.settle(proposal))["result"]

    assert [(await admins.get(one))["version"] for one in (early, own, listed, late)] == [
        1,
        1,
        1,
        2,
    ]
    assert result["unmoved"] == [{"instance_id": adas["id"], "code": "own_request"}]
    assert "Done in part: Move open requests of Leave to version 1" in await admins.notices("ada")


async def test_the_proposer_has_no_way_to_decide(admins):
    proposal, today = await admins.propose(), str(TODAY)
    for delegate, types in (("ada", None), ("eve", [PROPOSAL])):
        away = {"delegate": delegate, "starts_on": today, "ends_on": today, "request_types": types}
        ok(await admins.call("hugo", "POST", "/delegations", away))
    request, task = await admins.request(proposal), await admins.task(proposal)
    key = await admins.org.service("ntf", ("module", "hr_admin"))

    assert await admins.inbox("ada") == await admins.inbox("eve") == []
    assert code(await admins.call("ada", "POST", f"{task}/approve", {})) == (403, "not_eligible")
    assert (await admins.call("eve", "POST", f"{task}/approve", {})).status_code == 404
    for to in ("ada", "eve", "omar"):
        moved = await key.post(f"{task}/reassign", json={"to": to, "comment": "Yours"})
        assert code(moved) == (422, "not_eligible")
    sent_back = await admins.call("hugo", "POST", f"{task}/send-back", {"comment": "No"})
    assert code(sent_back) == (403, "proposal_is_fixed")
    for client in (key, await admins.api("ada")):
        for method, path, body in (
            ("PUT", f"/workflows/{PROPOSAL}", FAY),
            ("DELETE", f"/workflows/{PROPOSAL}", None),
            ("POST", f"/workflows/{PROPOSAL}/versions", FAY),
            ("PUT", f"/request-types/{PROPOSAL}", {"label": "Mine"}),
            ("POST", "/instances", admins.body("ada", PROPOSAL)),
            ("POST", f"/instances/{request['id']}/edit", {"context": {}}),
        ):
            assert (await client.request(method, path, json=body)).status_code == 403, path

    async with admins.org.tx() as tx:
        engine = Engine(tx, PROPOSAL, request["subject"], Source.TEMPORAL)
        signalled = await engine.act(Command(command="approve", actor="hugo"))
        edited = await engine.act(Command(command="edit", actor="ada", context={}))
        by_hand = Start(request_type=PROPOSAL, subject="s", requester="eve")
        started = await Engine(tx, PROPOSAL, "s", Source.TEMPORAL).start(by_hand)
        with pytest.raises(Forbidden, match="second admin"):
            await versions.apply_chain(tx, Caller.operator(tx.tenant), "leave", Chain.parse(FAY))
    refusals = [outcome.refusal["code"] for outcome in (signalled, edited, started)]
    assert refusals == ["temporal_not_allowed", "proposal_is_fixed", "built_in"]
    assert (await admins.outcome(proposal))["status"] == "WAITING"


async def test_a_key_counts_as_whoever_issued_it(admins):
    owner = Caller(admins.org.tenant, "ada", grants=(Grant("org_owner"),))
    async with admins.org.tx() as tx:
        asked = issuing.KeyRequest(service="ci", roles=("hr_admin", "identity"))
        key = admins.org.http((await issuing.issue_key(tx, owner, asked)).token)
    as_hugo = admins.org.http(ok(await key.post("/tokens", json={"person": "hugo"}))["token"])

    by_key = ok(await key.put("/workflows/leave", json=FAY))
    by_token = ok(await as_hugo.put("/workflows/leave", json={"steps": [named("finn")]}))
    by_ada = await admins.propose("DELETE", body=None)

    assert holders(await admins.request(by_key)) == ["hugo"]
    assert by_token["status"] == "BLOCKED"
    for proposal in (by_key, by_ada):
        approval = await as_hugo.post(f"{await admins.task(proposal)}/approve", json={})
        assert code(approval) == (403, "issued_by_proposer")
    assert "Approval needed: Proposal from ci" in await admins.notices("hugo")
    assert (await admins.settle(by_key))["status"] == "APPLIED"


async def test_an_only_admin_waits_until_there_is_another(admins):
    await admins.roles("hugo")
    assert "Fewer than two people" in (await admins.turn_on())["warnings"][0]
    proposal = await admins.propose()
    assert proposal["status"] == "BLOCKED"

    await admins.roles("hana", {"role": "hr_admin"})
    await admins.org.drain("directory")

    assert (await admins.settle(proposal, by="hana"))["status"] == "APPLIED"


async def test_a_file_is_one_proposal_that_leaves_out_what_is_in_force(admins, tmp_path):
    file = tmp_path / "chains.yaml"
    file.write_text(
        "{request_type: leave, steps: [{resolver: REPORTING_MANAGER}]}\n---\n"
        "{key: trip, type: {label: Journey}, chain: {steps: [{resolver: DEPARTMENT_HEAD}]}}"
    )
    said = await ntf(admins.org.runtime, "workflows", "apply", file, "--tenant", admins.org.tenant)

    assert said.exit_code == 0
    assert said.stdout.startswith("Proposed: Publish a chain for Trip.")
    assert (await admins.module.get("/workflows/trip")).status_code == 404
    [proposal] = ok(await admins.call("ada", "GET", "/proposals?open=true"))["items"]
    assert (await admins.settle(proposal))["result"]["versions"] == {"trip": 1}
    listed = ok(await admins.module.get("/workflows"))["items"]
    assert [one["label"] for one in listed] == ["Leave", "Journey"]


async def test_erasing_a_proposer_leaves_no_trace_of_them(admins):
    await admins.settle(await admins.propose())
    move = ("POST", "/workflows/leave/versions/1/move", {"comment": "Private"})
    await admins.settle(await admins.propose(*move, by="hugo"), by="ada")
    async with admins.org.tx() as tx:
        await tokens.mint(tx, service="ci", by=Caller(tx.tenant, "hugo"))
    ok(await admins.call("omar", "PUT", "/people/hugo", {"status": "INACTIVE"}))

    ok(await admins.call("omar", "POST", "/people/hugo/erase"))

    left = (await admins.call("ada", "GET", "/proposals")).text
    async with admins.org.tx() as tx:
        left += await tx.scalar(sa.text("SELECT json_agg(issued_by)::text FROM ntf.tokens"))
    assert "APPLIED" in left
    assert "hugo" not in left
    assert "Private" not in left


def test_the_upgrade_reads_who_issued_each_token_from_the_audit_log(stack):
    with psycopg.connect(stack.owner_url, dbname="postgres", autocommit=True) as server:
        server.execute("CREATE DATABASE issuers")
    with migrate.as_owner(make_conninfo(stack.owner_url, dbname="issuers")) as database:
        database.exec_driver_sql("CREATE SCHEMA ntf; SET LOCAL ntf.tenant = 'acme'")
        command.upgrade(migrate.alembic_config(database), "0028")
        for by, person, service in (
            ("ada", None, "host"),
            ("service:host", "hugo", None),
            ("operator", "eve", None),
        ):
            id, action = new_id(), "key.issued" if service else "token.issued"
            token = {"id": id, "hash": id.bytes, "person_id": person, "service": service}
            entry = {"id": id, "at": TODAY, "actor": by, "action": action, "target": str(id)}
            database.execute(tables.tokens.insert(), token)
            database.execute(tables.audit.insert(), entry | {"details": {}})

        command.upgrade(migrate.alembic_config(database), "0029")

        issuers = database.scalars(sa.text("SELECT issued_by FROM ntf.tokens ORDER BY id")).all()
    assert issuers == [["ada"], ["service:host", "ada"], None]
