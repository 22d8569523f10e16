"""The approval engine. `rules` decides; the other modules load, save and ask."""
