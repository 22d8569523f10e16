"""Telling the module."""
