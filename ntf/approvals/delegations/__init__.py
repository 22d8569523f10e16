"""Delegations. Tasks are never moved: the right to act is worked out when it is needed."""
