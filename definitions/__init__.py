"""Shipped chains, notice types and wording, as YAML."""
