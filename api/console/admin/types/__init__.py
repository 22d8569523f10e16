"""A request type apart from its chain: making one, its form, and its rules."""
