"""The fields that a tenant adds to its people."""
