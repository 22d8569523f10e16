import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from cli.dev import history, sample
from ntf.access.permissions import Caller
from ntf.approvals.setup import versions
from ntf.errors import Invalid
from tests.support.cli import ntf
from tests.support.desk import Desk, named, ok
from tests.support.policies import BUDGET

NOW = datetime.now(UTC)
LATER = str((NOW + timedelta(days=30)).date())
FAY, FINN = {"steps": [named("fay")]}, {"steps": [named("finn")]}
LEAVE = "request-types/leave"
WORDING = {"title": "NO", "body": "नमस्ते {{ data.label }},\n\n  010: # yes \nधन्यवाद\n"}
RULE = {"event_type": "hr.paid", "notice_type": "ntf.request_decided", "recipients": ["requester"]}
FORM = {
    "type": "object",
    "properties": {
        "zone": {"title": "क्षेत्र", "enum": ["NO", "010", "1e3", "10:30", "null", "2027-01-01", 10]},
        "amount": {"type": "number", "minimum": 0.5, "maximum": 5.0, "description": "a\r\nb"},
    },
}
LIMITS = {"amount": "amount", "field": "grade", "limits": {"010": 2500.5, "NO": 0, "7": 100}}
BRANCHES = [{"steps": [named("fay") | {"id": "x"}]}, FINN]
AWKWARD = {
    "settings": {"timezone": "Asia/Kolkata", "quiet_hours": {"start": "22:30"}, "currency": "NOK"},
    "person-fields": {"grade": {"label": "श्रेणी", "type": "TEXT"}, "no": {"type": "BOOLEAN"}},
    "calendars": {
        "010": {"timezone": "Europe/Oslo", "country": "NO", "holidays": ["2027-05-17"]},
        "पुणे / East": {"timezone": "Asia/Kolkata", "working_saturdays": [1, 3]},
    },
    "subscriptions": [RULE, RULE | {"recipients": [{"person": "010"}], "condition": "a == 'NO'"}],
    "notices/ntf.task_assigned": {"wording": {"no": WORDING, "hi_in": WORDING}},
    "notices/ntf.task_reminder": {"enabled": False},
    LEAVE: {"key": "leave", "chain": FAY, "scheduled": [FINN | {"effective_from": LATER}]},
    "request-types/no": {
        "key": "no",
        "show_in_chat": False,
        "type": {"label": "010", "context_schema": FORM, "raised_by": []},
        "chain": {
            "steps": [
                {"name": "सीमा", "resolver": "APPROVAL_LIMIT", "resolver_args": LIMITS},
                {"parallel": BRANCHES},
                named("max") | {"condition": "requester.id != 'x'\n&& amount > 1"},
                named("pia") | {"escalate_after_hours": 12, "remind_after_hours": None},
            ]
        },
    },
    "request-types/old": {"key": "old", "status": "RETIRED", "chain": FAY, "drafts": [FINN]},
    "request-types/idea": {"key": "idea", "status": "DRAFT", "drafts": [FAY, FAY, FINN]},
    "request-types/soon": {"key": "soon", "scheduled": [FAY | {"effective_from": LATER}]},
}


def texts(root):
    return {str(path.relative_to(root)): path.read_text("utf-8") for path in root.rglob("*.yaml")}


def assert_fits_its_schemas(root):
    """As an editor would: by the first line, and with an ordinary YAML reader."""
    for path in root.rglob("*.yaml"):
        text = path.read_text("utf-8")
        schema = path.parent / text.splitlines()[0].partition("yaml-language-server: $schema=")[2]
        checker = Draft202012Validator.FORMAT_CHECKER
        validator = Draft202012Validator(json.loads(schema.read_bytes()), format_checker=checker)
        validator.validate(yaml.safe_load(text))


async def audited(repo):
    return ok(await (await repo.org.person("omar")).get("/audit?limit=200"))["items"]


async def test_awkward_values_survive_export_and_reach_a_fresh_tenant(repo):
    await repo.apply(AWKWARD)
    module = await repo.org.service("payroll")
    ok(await module.put("/request-types/run", json={"handler_task_queue": "payroll"}))
    root, log = await repo.export(), await audited(repo)

    again = await repo.apply(root)
    fresh = await repo.another()
    await fresh.apply(root)

    assert (again.changes, again.left_out, again.warnings) == ({}, [], [])
    assert await audited(repo) == log
    assert texts(await fresh.export()) == texts(root)
    assert_fits_its_schemas(root)
    found = await fresh.documents()
    assert found["notices/ntf.task_assigned"]["wording"] == {"hi-IN": WORDING, "no": WORDING}
    assert found["calendars"]["010"]["country"] == "NO"
    assert found["request-types/run"]["owner"] == "payroll"
    odd = found["request-types/no"]
    assert list(odd["type"]["context_schema"]["properties"].items()) == [
        *FORM["properties"].items()
    ]
    assert odd["chain"]["steps"][0]["resolver_args"] == LIMITS
    statuses = [found[f"request-types/{key}"]["status"] for key in ("no", "old", "idea", "run")]
    assert statuses == ["LIVE", "RETIRED", "DRAFT", "REGISTERED"]
    assert len(found["request-types/idea"]["drafts"]) == 3
    assert found[LEAVE]["scheduled"][0]["effective_from"] == LATER


async def test_the_sample_tenant_through_the_commands(idle_runtime, tmp_path):
    await sample.load_directory(idle_runtime)
    story = yaml.safe_load(Path(history.__file__).with_suffix(".yaml").read_bytes())
    async with idle_runtime.db.tenant("acme") as tx:
        await history._set_up(tx, history.History.parse(story))

    async def apply(*flags):
        done = await ntf(idle_runtime, "apply", tmp_path, "--tenant", "acme", *flags)
        return done.exit_code, done.output

    await ntf(idle_runtime, "export", tmp_path, "--tenant", "acme")
    assert_fits_its_schemas(tmp_path)
    assert await apply("--check") == (0, "Nothing to change.\n")

    leave = tmp_path / "request-types/leave.yaml"
    leave.write_text(leave.read_text().replace("days > 5", "days > 3"))
    checked, applied = await apply("--check"), await apply()

    assert (checked[0], applied[0]) == (1, 0)
    for _, said in (checked, applied):
        assert f"{leave}\n  chain:\n    steps:\n" in said
        assert "\n-       condition: days > 5\n+       condition: days > 3\n" in said
    assert await apply() == (0, "Nothing to change.\n")
    leave.write_text(leave.read_text().replace("condition", "conditon"))
    code, said = await apply("--check")
    assert code == 2
    assert f"{leave}: chain.steps.1: unknown key 'conditon'; did you mean 'condition'?" in said


async def test_a_refusal_names_the_file_and_the_key_and_nothing_changes(repo):
    good = {"settings": {"currency": "INR"}, "request-types/a": {"key": "a", "chain": FAY}}
    pune, before = {"timezone": "UTC"}, await repo.documents()
    nobody = {"steps": [named("nobody")], "effective_from": LATER}
    for name, content, said in [
        ("settings", {"digest.hour": 25}, "digest.hour: "),
        ("settings", {"digest.hour": 8, "digest": {"hour": 7}}, "digest.hour: is given twice"),
        ("calendars", {"Goa": pune, "goa": pune}, "goa: is the same location as 'Goa'"),
        (LEAVE, {"key": "leave", "scheduled": [nobody]}, "scheduled.0.steps: there is no person"),
        (LEAVE, {"key": "leave", "status": "DRAFT", "chain": FAY}, "status: is DRAFT, but"),
        (LEAVE, {"key": "leave", "type": {"handler_task_queue": "ntf"}}, "type.handler_task_"),
        ("notices/ntf.task_asigned", {"enabled": False}, "There is no notice type"),
        (
            "notices/ntf.task_assigned",
            {"wording": {"hi": {"title": "{{ oops", "body": "b"}}},
            "wording.hi.title: ",
        ),
        ("subscriptions", [RULE, RULE | {"notice_type": "x"}], "1.notice_type: there is no"),
        ("subscriptions", [RULE, RULE], "1: is the same as an earlier"),
    ]:
        root = repo.folder(good | {name: content})
        with pytest.raises(Invalid) as refusal:
            await repo.apply(root)
        assert refusal.value.message.startswith(f"{root / name}.yaml: {said}")
    assert await repo.documents() == before


async def test_names_that_match_nothing_are_warned_of(repo):
    files = {
        "calendars": {"Punne": {"timezone": "UTC"}},
        "subscriptions": [RULE | {"recipients": [{"role": "hr_manger"}]}],
        LEAVE: {"key": "leave", "type": {"raised_by": ["finance_admn"]}},
    }

    warnings = (await repo.apply(files, check=True)).warnings

    meant = [warning.partition("did you mean ")[2] for warning in warnings]
    assert meant == ["'Pune'?", "'finance_admin'?", "'hr_manager'?"]


async def test_only_what_is_marked_is_removed(repo):
    await repo.apply(AWKWARD)
    empty = {"person-fields": {}, "calendars": {}, "subscriptions": [], "settings": {}}
    quiet = await repo.apply(empty | {"notices/ntf.task_assigned": {}, LEAVE: {"key": "leave"}})

    assert quiet.changes == {}
    left = "\n".join(quiet.left_out)
    for thing in ("old.yaml", ": grade", ": 010", "wording.no", "from hr.paid", LATER):
        assert thing in left

    gone = {"remove": True}
    removals = {
        "person-fields": {"no": gone},
        "calendars": {"010": gone},
        "subscriptions": [RULE | gone],
        "notices/ntf.task_assigned": {"wording": {"no": gone}},
        LEAVE: {"key": "leave", "scheduled": [gone | {"effective_from": LATER}]},
    }
    await repo.apply(removals)

    found = await repo.documents()
    assert (list(found["person-fields"]), list(found["calendars"])) == (["grade"], ["पुणे / East"])
    assert found["subscriptions"] == AWKWARD["subscriptions"][1:]
    assert list(found["notices/ntf.task_assigned"]["wording"]) == ["hi-IN"]
    assert "scheduled" not in found[LEAVE]
    assert (await repo.apply(removals)).changes == {}


async def test_an_edited_subscription_is_replaced_unless_it_could_be_either_of_two(repo):
    edited, other = RULE | {"condition": "a > 1"}, RULE | {"recipients": ["initiator"]}
    await repo.apply({"subscriptions": [RULE]})
    await repo.apply({"subscriptions": [edited]})
    assert (await repo.documents())["subscriptions"] == [edited]

    await repo.apply({"subscriptions": [edited, other]})
    with pytest.raises(Invalid, match="not clear which"):
        await repo.apply({"subscriptions": [RULE]})


async def test_a_folder_does_not_bring_back_the_chain_that_a_scheduled_one_replaced(repo):
    await repo.apply({name: AWKWARD[name] for name in (LEAVE, "request-types/soon")})

    aged = await repo.apply(await repo.export(), now=NOW + timedelta(days=40))

    assert aged.changes == {}
    assert aged.warnings[0].endswith(f"chain: is not applied: scheduled.0 took over on {LATER}")


async def test_only_the_chain_of_a_services_type_is_applied(repo):
    ok(await (await repo.org.service("hr")).put("/request-types/leave", json={"label": "Leave"}))

    outcome = await repo.apply({LEAVE: {"key": "leave", "type": {"label": "Off"}, "chain": FAY}})

    leave = (await repo.documents())[LEAVE]
    assert (leave["type"]["label"], leave["status"]) == ("Leave", "LIVE")
    assert outcome.warnings[0].endswith("type: is not applied: it belongs to the service hr")
    with pytest.raises(Invalid, match="owner: the type belongs to the service hr"):
        await repo.apply({LEAVE: {"key": "leave", "owner": "other"}})


async def test_a_retired_type_stays_so_when_its_chain_changes_until_the_file_says_live(repo):
    for status, chain in [("RETIRED", FAY), ("RETIRED", FINN), ("LIVE", FINN)]:
        await repo.apply({LEAVE: {"key": "leave", "status": status, "chain": chain}})
        async with repo.org.tx() as tx:
            leave = await versions.get_workflow(tx, Caller.operator(tx.tenant), "leave")
        assert (leave.status, leave.version) == (status, 1 if chain is FAY else 2)


async def test_chains_and_turning_the_second_admin_off_wait_and_are_proposed_once(repo):
    desk, on = await Desk.open(repo.org), {"publishing.second_admin": True}
    first = await repo.apply({"settings": on, LEAVE: {"key": "leave", "chain": FINN}})
    before = await repo.documents()
    files = AWKWARD | {"settings": AWKWARD["settings"] | {"publishing.second_admin": False}}

    checked = await repo.apply(files, check=True)
    assert ok(await desk.call("ada", "GET", "/proposals"))["items"] == []
    applied, again = await repo.apply(files), await repo.apply(files)

    assert first.proposals == checked.proposals == []
    assert again.proposals == applied.proposals
    assert len(ok(await desk.call("ada", "GET", "/proposals"))["items"]) == 2
    assert again.changes == {}
    assert {LEAVE, "settings"} <= set(applied.waiting)
    waiting = await repo.documents()
    assert waiting[LEAVE] == before[LEAVE]
    assert waiting["settings"]["publishing.second_admin"] is True

    for proposal in applied.proposals:
        await desk.decide("ada", {"id": str(proposal.instance_id)}, "approve")
    await repo.org.drain("proposal")
    rest = await repo.apply(files)
    assert (await repo.documents())[LEAVE]["chain"]["steps"][0]["resolver_args"] == {
        "people": ["fay"]
    }
    assert "request-types/old" in rest.changes  # Its draft came after its chain.
    assert (await repo.apply(files, check=True)).changes == {}


async def test_the_output_tells_what_is_saved_from_what_waits_for_a_second_admin(repo):
    def trip(amount):
        type = {"lines": {"field": "lines", "amount": amount}}
        return {"request-types/trip": {"key": "trip", "type": type, "chain": {"steps": [BUDGET]}}}

    async def apply(*flags):
        done = await ntf(repo.org.runtime, "apply", folder, "--tenant", repo.org.tenant, *flags)
        return done.exit_code, done.output

    await repo.apply({"settings": {"publishing.second_admin": True}} | trip("amount"))
    folder = repo.folder({"settings": {"digest.hour": 7}} | trip("nights"))
    stays = "settings.\nThat part needs no second admin, and stays even if the rest is rejected."

    for flags, exit_code, phrases in (
        (["--check"], 1, [f"Would change: {stays}", "Would wait for a second admin: request-"]),
        ([], 0, [f"Changed: {stays}", "and waiting for a second admin: request-types/trip."]),
        (["--check"], 1, ["+     amount: nights"]),
    ):
        code, said = await apply(*flags)
        assert (code, [one for one in phrases if one not in said]) == (exit_code, []), said
    assert (await repo.documents())["request-types/trip"]["type"]["lines"]["amount"] == "amount"
