"""Bounds on what one tenant or caller can take: processor time, calls, slots and turns."""
