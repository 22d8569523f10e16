"""Hypothesis strategies over the test cast."""

from hypothesis import strategies as st

from ntf.approvals.chains import Chain
from tests.support.desk import HR, MANAGER, named
from tests.support.org import MANAGERS, ROLES
from tests.support.policies import BUDGET, LIMITS, by_limit, claim, parallel

CAST = [*MANAGERS, *ROLES]
people = st.sampled_from(CAST)

finders = st.sampled_from(
    [MANAGER, HR, {"resolver": "SKIP_LEVEL_MANAGER"}, {"resolver": "DEPARTMENT_HEAD"}]
) | st.lists(people, min_size=1, max_size=3).map(lambda chosen: named(*chosen))

modes = st.sampled_from([{}, {"mode": "ALL"}, {"mode": "QUORUM", "quorum": 2}])
targets = st.sampled_from([{}, {"escalate_to": "ROLE", "escalate_args": {"role": "hr_manager"}}])
options = st.fixed_dictionaries(
    {},
    optional={
        "condition": st.just("days > 3"),
        "alternates": st.lists(finders, max_size=1),
        "same_approver": st.sampled_from(["CARRY_OVER", "DIFFERENT_PERSON"]),
        "never_auto": st.booleans(),
        "use_fallback": st.booleans(),
        "max_levels": st.integers(0, 2),
        "timeout_action": st.sampled_from(["APPROVE", "REJECT"]),
    },
)
steps = st.builds(lambda a, b, c, d: a | b | c | d, finders, modes, targets, options)
chains = st.builds(
    lambda steps, mode: Chain.parse({"steps": steps, "on_behalf_mode": mode}),
    st.lists(steps, min_size=1, max_size=3),
    st.sampled_from(["NONE", "UP_TO_ACTOR_LEVEL", "FULL"]),
)

# Chains with limits, branches, groups, cuts and kept approvals. They need a type with lines.
grades = st.sampled_from([*LIMITS, "none"])
claims = st.builds(
    lambda lines, days, note: claim(*lines, days=days, note=note),
    st.lists(
        st.tuples(st.sampled_from(["eng", "sales"]), st.sampled_from([0.1, 20_000, 150_000.2])),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([1, 6]),
    st.sampled_from(["a", "b"]),
)
_limited = st.builds(
    lambda ask, target, more: by_limit(ask) | target | more | {"timeout_action": "NONE"},
    st.sampled_from([None, None, "FIRST_QUALIFIED"]),
    targets,
    options,
)
_grouped = st.builds(lambda more: BUDGET | more | {"condition": "group.amount > 1"}, options)
_partner = st.just(
    {"resolver": "EXPRESSION", "resolver_args": {"people": "requester.attributes.partner"}}
)
_policy_steps = st.builds(
    lambda step, more: step | more,
    steps | _limited | _grouped | _partner,
    st.fixed_dictionaries(
        {"can_adjust": st.booleans(), "can_add": st.sampled_from([True, True, False])},
        optional={
            "notify": st.lists(finders, min_size=1, max_size=2),
            "keep_approval": st.just({"ignore": ["note"], "lower": ["total", "lines.amount"]}),
        },
    ),
)
_branches = st.lists(st.lists(_policy_steps, min_size=1, max_size=2), min_size=2, max_size=3)


def _policy(entries, mode):
    """Steps are named by position, so that a move finds some of its ids again."""
    ids = (f"s{number}" for number in range(50))
    steps = [
        entry | {"id": next(ids)}
        if isinstance(entry, dict)
        else parallel(*([step | {"id": next(ids)} for step in branch] for branch in entry))
        for entry in entries
    ]
    return Chain.parse({"steps": steps, "on_behalf_mode": mode})


policies = st.builds(
    _policy,
    st.lists(_policy_steps | _branches, min_size=1, max_size=3),
    st.sampled_from(["NONE", "UP_TO_ACTOR_LEVEL", "FULL"]),
)
