"""Instances and tasks, for whoever may see them."""
