"""Tasks in chat, on any platform: their cards, keeping those true, and deciding by a click."""
