"""Request types and the versions of their chains."""
