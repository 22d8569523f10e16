"""Conditions built from a form: what they write, what they mean, and reading them back."""

import operator
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from ntf.conditions import Condition, evaluate
from ntf.conditions.clauses import Clause, Comparison, Measure, Rule, read, subjects_of, write
from ntf.conditions.fit import misfits
from ntf.errors import Invalid
from ntf.schemas import check_data

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
FILE = TEXT | {"format": "attachment"}
LINES = {
    "type": "array",
    "items": {
        "properties": {"amount": NUMBER, "tax": NUMBER, "what": TEXT, "bill": FILE},
        "required": ["amount"],
    },
}
FORM = {
    "required": ["days", "limit", "legs"],
    "properties": {
        "days": NUMBER,
        "advance": NUMBER,
        "limit": {"type": ["number", "null"]},
        "note": {"anyOf": [TEXT, {"type": "null"}]},
        "cost-centre": TEXT,
        "proof": FILE,
        "in": {"type": "boolean"},
        "urgent": {"type": "boolean"},
        "start": TEXT | {"format": "date"},
        "trip": {"enum": ["home", "abroad", "moon"]},
        "needs": {"type": "array", "items": {"enum": ["visa", "hotel"]}},
        "stay": {"properties": {"nights": NUMBER}, "required": ["nights"]},
        "lines": LINES,
        "legs": LINES,
    },
}
SUBJECTS = subjects_of(FORM)
BY_KEY = {subject.key: subject for subject in SUBJECTS}

numbers = st.sampled_from([-1, 0, 0.1, 0.2, 0.3, 1, 2])
texts = st.sampled_from(["a", 'a"\\', "राम\n"])
days = st.sampled_from(["2027-01-31", "2027-02-01"])
lines = st.lists(
    st.fixed_dictionaries(
        {"amount": numbers}, optional={"tax": numbers, "what": texts, "bill": texts}
    ),
    max_size=3,
)
contexts = st.fixed_dictionaries(
    {"days": numbers, "limit": st.none() | numbers, "legs": lines},
    optional={
        "advance": numbers,
        "note": st.none() | texts,
        "cost-centre": texts,
        "proof": texts,
        "in": st.booleans(),
        "urgent": st.booleans(),
        "start": days,
        "trip": st.sampled_from(["home", "abroad", "moon"]),
        "needs": st.lists(st.sampled_from(["visa", "hotel"]), max_size=2),
        "stay": st.fixed_dictionaries({"nights": numbers}),
        "lines": lines,
    },
)


@st.composite
def clauses(draw):
    subject = draw(st.sampled_from(SUBJECTS))
    comparison = draw(st.sampled_from(subject.comparisons))
    values = {"number": numbers, "text": texts, "date": days, "boolean": st.booleans()}.get(
        subject.kind, st.sampled_from([value for value, _ in subject.choices] or [None])
    )
    if comparison in ("one_of", "none_of"):
        values = st.lists(values, min_size=1, max_size=2)
    return Clause(subject, comparison, None if comparison in ("filled", "empty") else draw(values))


rules = st.builds(
    Rule, st.sampled_from(["all", "any"]), st.lists(clauses(), min_size=1, max_size=4).map(tuple)
)
TESTS = {
    "is": operator.eq,
    "is_not": operator.ne,
    "more": operator.gt,
    "less": operator.lt,
    "at_least": operator.ge,
    "at_most": operator.le,
    "contains": operator.contains,
    "lacks": lambda found, value: value not in found,
    "one_of": lambda found, values: found in values,
    "none_of": lambda found, values: found not in values,
    "filled": lambda *_: True,
    "empty": lambda *_: False,
}


def at(found, path):
    for name in path:
        found = (found or {}).get(name)
    return found


def meant(clause, context):
    """What the clause's sentence says, worked out without CEL."""
    subject, found = clause.subject, at(context, clause.subject.path)
    if subject.measure is Measure.ANY_LINE:
        each = Clause(subject.column, clause.comparison, clause.value)
        return any(meant(each, {"line": line}) for line in found or ())
    if subject.measure is Measure.COUNT:
        found = len(found or ())
    elif subject.measure:
        found = float(sum(Decimal(str(n.get(subject.column.path[1], 0))) for n in found or ()))
    if found is None:
        return clause.comparison in ("is_not", "none_of", "lacks", "empty")
    return TESTS[clause.comparison](found, clause.value)


def holds(rule, context):
    return {"all": all, "any": any}[rule.join](meant(clause, context) for clause in rule.clauses)


@settings(max_examples=250, deadline=None)
@given(rules, contexts)
def test_a_rule_means_what_it_says_for_every_request_and_is_read_back(rule, context):
    check_data(FORM, context, "context")
    source = TypeAdapter(Condition).validate_python(write(rule))

    assert (
        evaluate(source, context) is holds(rule, context) is holds(read(source, SUBJECTS), context)
    )
    assert misfits(source, FORM) == []


def test_every_comparison_of_every_subject_is_read_back_as_itself():
    samples = {"number": -2.5, "text": 'a"b', "date": "2027-01-31", "boolean": False}
    for subject in SUBJECTS:
        for comparison in subject.comparisons:
            value = subject.choices[0][0] if subject.choices else samples.get(subject.kind)
            value = {"one_of": [value], "none_of": [value], "filled": None, "empty": None}.get(
                comparison, value
            )
            rule = Rule("all", (Clause(subject, comparison, value),))
            assert read(write(rule), SUBJECTS) == rule


@pytest.mark.parametrize(
    ("source", "key", "comparison", "value", "rewritten"),
    [
        ("(5<context.days)", "days", "more", 5, "days > 5"),
        ("advance > 0", "advance", "more", 0, "has(context.advance) && advance > 0"),
        ("trip != 'home'", "trip", "is_not", "home", '!has(context.trip) || trip != "home"'),
        (
            "legs.map(x, x.amount).sum() >= 9",
            "legs:total:line.amount",
            "at_least",
            9,
            "legs.map(line, line.amount).sum() >= 9",
        ),
    ],
)
def test_a_condition_written_by_hand_is_read_too(source, key, comparison, value, rewritten):
    rule = read(source, SUBJECTS)
    assert rule.clauses == (Clause(BY_KEY[key], Comparison(comparison), value),)
    assert write(rule) == rewritten


@pytest.mark.parametrize(
    "source",
    [
        "days > 5 && (urgent || days < 9)",
        "days > advance",
        "days * 2 > 5",
        "Days > 5",
        'days == "5"',
        'trip == "Abroad"',
        "!(days > 5)",
        '!(has(context.trip) && trip in ["home"])',
        '!legs.exists(l, l.what in ["a"])',
        "has(context.note)",
        "legs.exists(l, l.amount > days)",
        "legs.exists(l, days > 1)",
        "legs.all(l, l.amount > 1)",
        "legs.map(l, l.amount > 1, l.amount).sum() > 5",
        "legs.map(l, has(l.tax), l.amount).sum() > 5",
        "days >",
    ],
)
def test_what_no_rule_says_exactly_is_left_as_a_formula(source):
    assert read(source, SUBJECTS) is None


def test_a_total_is_exact_and_takes_only_numbers():
    total = "lines.map(l, l.amount).sum() == 0.3"
    assert evaluate(total, {"lines": [{"amount": 0.1}, {"amount": 0.2}]})
    for wrong in ("0.3", None, True):
        with pytest.raises(Invalid, match="must all be numbers"):
            evaluate(total, {"lines": [{"amount": wrong}]})
