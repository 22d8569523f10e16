"""Declared notices: from a request or an event to a row in one person's centre."""
