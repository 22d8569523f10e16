"""The conditions that can be built from a form: clauses, joined by "all" or "any".

`write` gives their CEL, and `read` finds them again in its tree.
"""

from ntf.conditions.clauses.model import Clause, Comparison, Measure, Rule, Subject
from ntf.conditions.clauses.reading import read
from ntf.conditions.clauses.subjects import subjects_of
from ntf.conditions.clauses.writing import expression_for, write

__all__ = [
    "Clause",
    "Comparison",
    "Measure",
    "Rule",
    "Subject",
    "expression_for",
    "read",
    "subjects_of",
    "write",
]
