"""`make chaos`: real processes under load, killed at seeded moments, then checked."""
