"""From a request to notices and deliveries."""
