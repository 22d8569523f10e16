"""A second pair of eyes: changes to the chains in force that wait for another admin."""
