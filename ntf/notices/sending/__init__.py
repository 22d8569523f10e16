"""From a notice's delivery to the provider, and what the provider says afterwards."""
