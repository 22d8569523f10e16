"""Conditions in CEL, made strict: a missing or mistyped field is an error, never `false`.

`parser` parses any expression, `fields` says what it reads, and `evaluation` gives its value.
"""

from ntf.conditions.checks import (
    SECONDS,
    Condition,
    InvalidCondition,
    UnknownChoice,
    check_condition,
    evaluate,
    reads_the_same,
)

__all__ = [
    "SECONDS",
    "Condition",
    "InvalidCondition",
    "UnknownChoice",
    "check_condition",
    "evaluate",
    "reads_the_same",
]
