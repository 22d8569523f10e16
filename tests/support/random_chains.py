"""Hypothesis strategies over the test cast."""

from hypothesis import strategies as st

from ntf.approvals.chains import Chain
from tests.support.desk import HR, MANAGER, named
from tests.support.org import MANAGERS, ROLES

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
