"""A chain, as HR writes it."""

from ntf.approvals.chains.chain import DEFAULT_CHAIN, Branch, Chain, Parallel
from ntf.approvals.chains.finders import ARGUMENTS, MAX_SEATS, Arguments, Finder, Resolver
from ntf.approvals.chains.lines import MAX_GROUPS, Lines
from ntf.approvals.chains.steps import KeepApproval, Step

__all__ = [
    "ARGUMENTS",
    "DEFAULT_CHAIN",
    "MAX_GROUPS",
    "MAX_SEATS",
    "Arguments",
    "Branch",
    "Chain",
    "Finder",
    "KeepApproval",
    "Lines",
    "Parallel",
    "Resolver",
    "Step",
]
