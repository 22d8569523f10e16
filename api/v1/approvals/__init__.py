"""Chains, requests and their tasks."""
