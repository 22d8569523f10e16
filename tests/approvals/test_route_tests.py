"""`ntf workflows test`, which needs no server."""

import shutil
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from cli.main import app
from ntf.as_code.schemas import json_schemas
from ntf.errors import Invalid
from tests.support import docs
from tests.support.desk import HR, MANAGER, named

PEOPLE = {"eve": {"manager_id": "max"}, "max": {}, "fay": {}, "finn": {}}
CHAIN = {"steps": [MANAGER | {"id": "boss"}]}
CASE = {"name": "One", "requester": "eve", "route": [{"boss": "max"}]}


@pytest.fixture(autouse=True)
def examples_at_hand(tmp_path, monkeypatch):
    for file in (docs.ROOT / "examples").glob("*.yaml"):
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)


def run(*files):
    return CliRunner().invoke(app, ["workflows", "test", *files], catch_exceptions=False)


def run_with(case=CASE, **keys):
    document = {"chain": CHAIN, "people": PEOPLE, "cases": [case]} | keys
    Path("t.yaml").write_text(yaml.safe_dump({k: v for k, v in document.items() if v is not None}))
    return run("t.yaml")


def passes(route, **keys):
    return run_with(CASE | {"route": route}, **keys).exit_code == 0


def replace(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_the_manuals_example_passes_and_then_fails_as_it_shows():
    [example], [failure] = (
        docs.examples("how-to/testing.md", "yaml"),
        docs.examples("how-to/testing.md", "text"),
    )
    Path("leave.test.yaml").write_text(example)

    both = run("leave.test.yaml", "expense_policy.test.yaml")
    replace("leave_chain.yaml", "days > 3", "days > 5")
    broken = run("leave.test.yaml")

    assert (both.exit_code, both.output) == (0, "10 passed, 0 failed.\n")
    assert (broken.exit_code, broken.output) == (1, failure)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("M1: 25000", "M1: 25001", "+   - line: [max]"),
        ("VP: 1000000", "VP: 2000000", "-   - line: [BLOCKED]"),
        ("> 10000", ">= 10000", "+       Engineering: [dana]"),
        ('!= "VP"', '== "VP"', "-     partner: [hugo]"),
        ("group.key", "'\"Sales\"'", "- refused: unknown_department"),
        ("steps:\n  - id", "on_behalf_mode: NONE\nsteps:\n  - id", "-   - line: [max (automatic)]"),
        ("amount: total", "amount: sum", "+ refused: "),
    ],
)
def test_the_example_notices_a_change_to_the_policy(old, new, said):
    replace("expense_policy.yaml", old, new)

    result = run("expense_policy.test.yaml")

    assert result.exit_code == 1
    assert said in result.output


def test_a_route_says_which_steps_wait_for_which():
    a, b, c = named("max", id="a"), named("fay", id="b"), named("finn", id="c")
    chain = {"steps": [{"parallel": [{"steps": [a, b]}, {"steps": [c]}]}]}

    assert passes([{"c": "finn", "a": "max"}, {"b": "fay"}], chain=chain)
    assert not passes([{"a": "max"}, {"b": "fay"}, {"c": "finn"}], chain=chain)
    assert not passes([{"b": "fay", "c": "finn"}, {"a": "max"}], chain=chain)


def test_the_order_of_people_counts_only_where_they_sign_in_turn():
    assert passes([{"a": ["finn", "fay"]}], chain={"steps": [named("fay", "finn", id="a")]})

    replace("expense_policy.test.yaml", "[max, dana]", "[dana, max]")
    assert run("expense_policy.test.yaml").output.endswith("6 passed, 1 failed.\n")


def test_an_empty_route_passes_only_if_no_step_applies():
    assert passes([], chain={"steps": [MANAGER | {"condition": "1 > 2"}]})
    assert not passes([])


def test_a_refusal_must_be_the_one_that_is_expected():
    on_behalf = {"name": "One", "requester": "eve", "initiator": "fay"}

    assert run_with(on_behalf | {"refused": "forbidden"}).exit_code == 0
    assert run_with(on_behalf | {"refused": "unknown_person"}).exit_code == 1


def test_the_directory_takes_numbers_as_ids_and_places_in_any_case():
    people = {
        1: {"manager_id": 2, "location": "Pune"},
        2: {"status": "INACTIVE"},
        3: {"roles": [{"role": "Backup", "location": "pune"}]},
    }
    case = CASE | {"requester": 1, "route": [{"boss": 3}]}

    result = run_with(case, people=people, settings={"fallback_approver_role": "backup"})

    assert result.output == "1 passed, 0 failed.\n"


def test_a_person_may_be_an_id_alone_and_one_role_needs_no_list():
    people = {"eve": None, "hana": {"roles": "hr_manager"}}

    assert passes([{"hr": "hana"}], people=people, chain={"steps": [HR | {"id": "hr"}]})


def test_one_chain_of_a_file_is_tested_with_its_types_schema():
    shipped = {"chain": None, "chain_file": str(docs.ROOT / "definitions" / "chains.yaml")}
    case = {
        "name": "One",
        "requester": "eve",
        "context": {"days": "two"},
        "refused": "context.days",
    }

    assert run_with(case, **shipped, request_type="leave").exit_code == 0
    with pytest.raises(Invalid, match=r"request_type: must name a chain of .*leave"):
        run_with(case, **shipped)


def test_an_exported_request_type_is_tested_by_its_chain_in_force():
    drafts = [{"steps": [named("fay")]}]
    exported = {"key": "leave", "status": "LIVE", "chain": CHAIN, "drafts": drafts}
    Path("leave.yaml").write_text(yaml.safe_dump(exported))

    assert passes(CASE["route"], chain=None, chain_file="leave.yaml")


def test_the_examples_fit_the_schema_for_editors_and_a_misspelling_does_not():
    schema = Draft202012Validator(json_schemas()["route-tests"])

    for text in (
        *docs.examples("how-to/testing.md", "yaml"),
        Path("expense_policy.test.yaml").read_text(),
    ):
        schema.validate(yaml.safe_load(text))
        assert not schema.is_valid(yaml.safe_load(text.replace("route:", "rout:")))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"cases": []}, "has no cases"),
        ({"cases": None}, "has no cases"),
        (
            {"cases": [{"name": "One", "requester": "eve"}]},
            "cases.0: needs either route or refused",
        ),
        ({"cases": [CASE | {"rout": []}]}, "did you mean 'route'"),
        ({"chain": None}, "needs either chain_file or chain"),
        ({"chain": None, "chain_file": "gone.yaml"}, "gone.yaml cannot be read"),
        ({"chain": {"steps": [named("fey")]}}, "no person 'fey'; did you mean 'fay'"),
        ({"chain": {"steps": [MANAGER | {"per": "centre"}]}}, "the request type has none"),
        ({"people": {"eve": {"manager_id": "max"}}}, "people.eve.manager_id: there is no person"),
        ({"people": {"eve": {"manager_id": "eve"}}}, "reporting loop"),
        ({"people": {"eve": {"attributes": {"grade": "M1"}}}}, "'grade' is not a person field"),
        (
            {"cases": [{"name": "One", "requester": "evee", "refused": "requester"}]},
            "cases.0.requester: there is no person 'evee'; did you mean 'eve'",
        ),
        ({"cases": [CASE | {"initiator": "mx"}]}, "cases.0.initiator: there is no person"),
        ({"steps": []}, "this is a chain"),
    ],
)
def test_a_file_that_cannot_be_run_is_refused_by_name(keys, said):
    with pytest.raises(Invalid, match=f"^t.yaml: .*{said}"):
        run_with(**keys)
