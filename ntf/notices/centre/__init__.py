"""One person's notices and preferences."""
