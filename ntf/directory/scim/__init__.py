"""People and groups that an identity provider sends. The protocol itself is in `api.scim`."""
