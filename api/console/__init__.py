"""The web console: pages that call the same operations as the API, and hold no rules."""
