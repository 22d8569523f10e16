"""SCIM 2.0 under /scim/v2. Only `routes` and `answers` are loaded before the first call."""
