"""What a module declares, and what a tenant makes of it."""
