"""The approval rules, as pure functions: state, facts, a command and the time go in."""
