import pytest

from ntf.approvals.chains import Chain
from ntf.approvals.rules.facts import Holding, Person
from ntf.errors import Invalid
from tests.support.desk import HR, MANAGER, named


@pytest.mark.parametrize(
    ("step", "found"),
    [
        (MANAGER, ["max"]),
        ({"resolver": "SKIP_LEVEL_MANAGER"}, ["dana"]),
        ({"resolver": "MANAGER_AT_LEVEL", "resolver_args": {"level": 3}}, ["cleo"]),
        ({"resolver": "DEPARTMENT_HEAD"}, ["dana"]),
        (HR, ["hana", "hugo"]),
        (named("fay", "pia", "fay"), ["fay", "pia"]),
        ({"resolver": "PROJECT_MANAGER"}, ["pia"]),
        ({"resolver": "COUNTERPART"}, ["finn"]),
    ],
)
def test_each_resolver_finds_its_people(world, step, found):
    request = world.file(step, context={"project": "apollo", "counterpart": "finn"})
    assert request.holders == found
    assert all(entry.reason for entry in request.entries("ASSIGNED"))


def test_an_inactive_manager_is_passed_over_and_the_timeline_says_so(world):
    world.change("max", status="INACTIVE")
    request = world.file(MANAGER)
    assert request.holders == ["dana"]
    assert [(e.person, e.reason) for e in request.entries("EXCLUDED")] == [("max", "is not active")]


@pytest.mark.parametrize(
    ("scope", "found"), [("LOCATION", ["fay"]), ("DEPARTMENT", ["finn"]), ("ORG", ["hana", "hugo"])]
)
def test_a_role_is_looked_for_in_its_scope_first(world, scope, found):
    world.holdings += [
        Holding("fay", "hr_manager", location="Pune"),
        Holding("finn", "hr_manager", department="eng"),
        Holding("ada", "hr_manager", location="Goa"),
        Holding("omar", "hr_manager", location="Pune", department="office"),
    ]
    step = HR | {"resolver_args": {"role": "hr_manager", "scope": scope}}
    assert world.file(step).holders == found


def test_org_wide_holders_step_in_when_the_only_local_one_is_the_requester(world):
    world.holdings.append(Holding("eve", "hr_manager", location="Pune"))
    request = world.file(HR)
    assert (request.holders, request.entries("FALLBACK")) == (["hana", "hugo"], [])


def test_an_hr_managers_own_request_never_reaches_her(world):
    assert world.file(HR, by="hana").holders == ["hugo"]
    world.change("hugo", status="INACTIVE")
    blocked = world.file(HR, by="hana")
    assert (blocked.status, blocked.holders) == ("BLOCKED", [])


def test_someone_with_no_manager_goes_to_the_fallback_role_and_the_preview_says_why(world):
    request = world.file(MANAGER, by="cleo")
    [step] = world.preview(request.chain, by="cleo")
    assert request.holders == step.approvers == ["hana", "hugo"]
    assert step.reason == "Nobody is eligible as reporting manager. Fallback: org-wide hr_manager"
    assert [entry.reason for entry in request.entries("FALLBACK")] == [step.reason]


def test_alternates_come_in_order_and_before_the_fallback(world):
    step = MANAGER | {"alternates": [named("cleo"), named("fay"), named("finn")]}
    assert world.file(step, by="cleo").holders == ["fay"]


def test_a_blocked_request_resumes_when_someone_gets_the_role(world):
    world.holdings = []
    request = world.file(MANAGER, by="cleo").tick()
    assert (request.status, len(request.emitted("ntf.instance.blocked"))) == ("BLOCKED", 1)
    world.holdings = [Holding("hana", "hr_manager")]
    assert (request.tick().status, request.holders) == ("RUNNING", ["hana"])


def test_fewer_seats_than_the_quorum_block_until_an_admin_adds_one(world):
    request = world.file(named("fay", "eve", mode="QUORUM", quorum=2))
    assert (request.status, request.holders) == ("BLOCKED", [])
    assert request.do("ada", "assign", to="pia").holders == ["fay", "pia"]
    assert request.do("fay").do("pia").status == "APPROVED"


def test_more_approvers_than_the_limit_block_and_name_it(world):
    world.people |= {f"p{n}": Person(f"p{n}") for n in range(199)}
    world.holdings += [Holding(f"p{n}", "hr_manager") for n in range(199)]
    assert "limit of 200" in world.file(HR).instance.blocked_reason


def test_a_request_that_no_step_applies_to_is_approved_automatically(world):
    request = world.file(MANAGER | {"condition": "days > 5"}, context={"days": 1})
    assert [(entry.kind, entry.auto) for entry in request.timeline] == [
        ("STARTED", False),
        ("SKIPPED", False),
        ("COMPLETED", True),
    ]
    assert request.status == "APPROVED"


def test_a_late_steps_condition_is_judged_at_the_start(world):
    with pytest.raises(Invalid, match=r"context\.amount: is required"):
        world.file(MANAGER, HR | {"condition": "amount > 5000"}, context={"amout": 1})


def test_a_seat_follows_the_new_manager_with_a_new_clock(world):
    request = world.file(MANAGER).wait(hours=30)
    world.change("eve", manager="pia")
    assert request.tick().holders == ["pia"]
    assert (request.instance.deadline - world.now).total_seconds() == 24 * 3600
    assert [task["assignee"] for task in request.emitted("ntf.task.reassigned")] == ["pia"]


def test_a_seat_that_an_admin_assigned_stays_until_its_owner_leaves(world):
    request = world.file(MANAGER).do("ada", "reassign", task_of="max", to="fay")
    world.change("eve", manager="pia")
    assert request.tick().holders == ["fay"]
    world.change("fay", status="INACTIVE")
    assert request.tick().holders == ["pia"]


def test_the_last_approver_leaving_never_completes_a_step(world):
    request = world.file(named("fay", "finn", mode="ALL", use_fallback=False)).do("fay")
    world.change("finn", status="INACTIVE")
    assert request.tick().status == "BLOCKED"
    assert request.do("ada", "assign", to="pia").do("pia").status == "APPROVED"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (MANAGER | {"conditon": "a > 1"}, "did you mean 'condition'"),
        (MANAGER | {"condition": "a >"}, "not valid CEL"),
        ({"resolver": "MANAGER_AT_LEVEL"}, "needs resolver_args.level"),
        (MANAGER | {"resolver_args": {"role": "x"}}, "takes no resolver_args.role"),
        (MANAGER | {"escalate_to": "ROLE"}, "needs escalate_args.role"),
        (MANAGER | {"mode": "QUORUM"}, "go together"),
        (MANAGER | {"remind_after_hours": 48}, "must be less than"),
        (MANAGER | {"escalate_after_hours": None, "timeout_action": "REJECT"}, "needs escalate"),
    ],
)
def test_a_chain_that_cannot_work_is_refused_with_the_cause(step, message):
    with pytest.raises(Invalid, match=message):
        Chain.parse({"steps": [step]})
