"""`ntf workflows`, and how it reads chains and prints results."""
