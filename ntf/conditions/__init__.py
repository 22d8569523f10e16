"""Conditions in CEL, made strict: a missing or mistyped field is an error, never `false`.

`parser` parses any expression, `fields` says what it reads, and `evaluation` gives its value.
"""

from ntf.conditions.checks import (
    SECONDS,
    TRUTH,
    Condition,
    InvalidCondition,
    UnknownChoice,
    Wanted,
    check_condition,
    evaluate,
    reads,
    reads_the_same,
    value_of,
)

__all__ = [
    "SECONDS",
    "TRUTH",
    "Condition",
    "InvalidCondition",
    "UnknownChoice",
    "Wanted",
    "check_condition",
    "evaluate",
    "reads",
    "reads_the_same",
    "value_of",
]
