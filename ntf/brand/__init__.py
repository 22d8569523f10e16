"""How a tenant looks in mail and in the console: its name, logo and colour."""
