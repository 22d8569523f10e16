"""Work recorded in the transaction that caused it, and the relay that carries it out."""
