"""Which steps a request needs, and whom each of them finds."""
