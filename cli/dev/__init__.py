"""The embedded stack behind `ntf dev`, `ntf demo` and the tests."""
