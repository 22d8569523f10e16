"""A stand-in for NTF, for a module's unit tests."""

from ntf_client.testing.approvals import InMemoryApprovals

__all__ = ["InMemoryApprovals"]
