"""Who works where, for whom, and in which roles."""
