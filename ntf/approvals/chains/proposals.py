"""The built-in request type through which a second admin approves a change to a chain."""

from ntf.approvals.chains.chain import Chain
from ntf.approvals.chains.finders import Arguments, Resolver
from ntf.approvals.chains.steps import Step

PROPOSAL = "ntf.proposal"
SECOND_ADMIN_ROLE = "hr_admin"  # The one that holds `ntf.workflow.manage`.
# In a proposal's context: who issued the key or token that proposed it.
ISSUERS = "issued_by"

# The first release knows no step ids, so naming one keeps its workers away from these requests.
PROPOSAL_CHAIN = Chain(
    request_type=PROPOSAL,
    on_behalf_mode="NONE",
    steps=(
        Step(
            id="review",
            name="Second admin",
            resolver=Resolver.ROLE_IN_SCOPE,
            resolver_args=Arguments(role=SECOND_ADMIN_ROLE, scope="ORG"),
            use_fallback=False,
            never_auto=True,
            escalate_after_hours=None,
        ),
    ),
)
