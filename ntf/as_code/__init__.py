"""A tenant's configuration as a folder of YAML: `ntf export` and `ntf apply`."""
