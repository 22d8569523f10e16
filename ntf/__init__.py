"""The core that the API, the worker and the commands share."""
