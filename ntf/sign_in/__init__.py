"""How people prove who they are to the console: an e-mailed link, OIDC, or an issued token."""
