"""Bounds on the processor time that a tenant's input can take."""
