"""Ways to reach a person outside the inbox: providers, their set-up, and who can be reached."""
