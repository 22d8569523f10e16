"""What people say about a request. Questions stop clocks, so `rules` holds their commands."""
