"""One file for each provider that ships with NTF, and what they share."""
