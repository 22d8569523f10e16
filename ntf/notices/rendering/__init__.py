"""From wording and data to text."""
