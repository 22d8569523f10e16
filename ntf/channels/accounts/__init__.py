"""The accounts that a tenant sends through."""
