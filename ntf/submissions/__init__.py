"""Work that modules hand in, from their own transactions or over HTTP, and work that is parked."""
