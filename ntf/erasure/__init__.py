"""Erasing a leaver from every feature's tables, and from Temporal."""
