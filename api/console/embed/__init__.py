"""`<ntf-inbox>` and `<ntf-bell>`: parts of the console, shown in a host's own pages."""
