"""A posted form, from what was typed to its errors, stale saves and repeats."""
