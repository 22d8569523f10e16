"""People, units and calendars."""
