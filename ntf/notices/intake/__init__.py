"""How requests arrive: submitted, or made from events."""
