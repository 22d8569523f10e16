"""Request types, their chains, and requests that need an admin."""
