"""Locations, departments and roles, which routing compares exactly."""
