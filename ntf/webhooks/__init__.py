"""Signed webhooks: endpoints, the events that go to them, and replay."""
