"""Temporal workflows. They hold order and time; the rules run in activities."""
