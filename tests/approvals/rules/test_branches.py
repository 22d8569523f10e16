import pytest

from ntf.approvals.chains import Chain
from ntf.errors import Conflict, Invalid
from tests.support.desk import MANAGER, named
from tests.support.policies import parallel

NOBODY = {"resolver": "ROLE_IN_SCOPE", "resolver_args": {"role": "vacant"}, "use_fallback": False}


def open_steps(request):
    return [at.step for at in request.instance.open_steps]


def test_steps_count_through_the_branches_and_the_chain_goes_on_once(world):
    branches = parallel(
        [named("pia"), named("dana")], named("hana"), named("hugo", condition="false")
    )
    request = world.file(MANAGER, branches, named("fay")).do("max")
    assert open_steps(request) == [2, 4]
    assert open_steps(request.do("hana")) == [2]
    assert open_steps(request.do("pia")) == [3]
    assert (open_steps(request.do("dana")), request.holders) == ([6], ["fay"])
    assert request.do("fay").status == "APPROVED"
    assert len(request.tasks) == 5


@pytest.mark.parametrize("decision", ["reject", "send_back"])
def test_one_refusal_closes_every_branch(world, decision):
    request = world.file(parallel(named("pia"), named("hana"))).do("hana", decision)
    assert request.holders == []
    assert all(task.closed_at for task in request.tasks.values())


def test_a_blocked_branch_stops_no_other(world):
    request = world.file(parallel(NOBODY, named("hana"), NOBODY | {"id": "legal"}))
    assert (request.status, request.holders) == ("BLOCKED", ["hana"])
    assert request.wait(hours=24).entries("REMINDED")
    request.do("hana", task_id=None)
    with pytest.raises(Invalid, match="step: is required"):
        request.do("ada", "assign", to="fay")
    assert request.do("ada", "assign", to="fay", step="legal").status == "BLOCKED"
    assert request.do("ada", "assign", to="finn").status == "RUNNING"
    assert request.do("fay").do("finn").status == "APPROVED"


@pytest.mark.parametrize("first", [0, 1])
def test_different_person_holds_whichever_branch_is_decided_first(world, first):
    request = world.file(parallel(MANAGER, MANAGER | {"same_approver": "DIFFERENT_PERSON"}))
    request.do("max", task_id=request.instance.tasks[first].id)
    assert request.holders == ["hana", "hugo"]


def test_an_approval_carries_over_into_a_branch_that_is_already_open(world):
    request = world.file(parallel(MANAGER, MANAGER | {"same_approver": "CARRY_OVER"}))
    assert request.do("max").status == "APPROVED"


def test_someone_with_two_tasks_must_name_one(world):
    with pytest.raises(Conflict, match="several tasks"):
        world.file(parallel(MANAGER, MANAGER)).do("max", task_id=None)


def test_ids_come_from_names_and_are_not_stored_while_they_do():
    steps = [MANAGER | {"name": name} for name in ("Finance head", "finance-head", "वित्त", "?")]
    chain = Chain.parse({"steps": steps})
    assert [step.id for step in chain.flat] == ["finance_head", "finance_head_2", "वित्त", "step"]
    assert "id" not in chain.stored()["steps"][0]
    assert Chain.from_stored(chain.stored()) == chain


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([parallel(MANAGER)], "steps.0.parallel"),
        ([parallel(MANAGER, parallel(MANAGER, MANAGER))], "steps.0.parallel.1.steps.0: a branch"),
        ([parallel(MANAGER, {"resolver": "EXPRESSION"})], "steps.0.parallel.1.steps.0: EXPRESSION"),
        ([MANAGER | {"id": "a"}, parallel(MANAGER | {"id": "a"}, MANAGER)], "the id 'a'"),
        ([parallel([MANAGER] * 26, [MANAGER] * 25)], "50 steps"),
    ],
)
def test_a_chain_that_makes_no_sense_is_refused_where_it_goes_wrong(steps, said):
    with pytest.raises(Invalid, match=said):
        Chain.parse({"steps": steps})
