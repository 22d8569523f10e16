"""Building conditions, and saying where they do not fit their form."""
