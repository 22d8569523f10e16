"""A tenant's life, which is the operator's to manage: creation, suspension, export, deletion."""

from ntf.tenants.creation import NewTenant, create_tenant

__all__ = ["NewTenant", "create_tenant"]
