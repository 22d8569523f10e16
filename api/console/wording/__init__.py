"""Showing things in the reader's language, and by their labels."""
