import pytest
from pydantic import TypeAdapter, ValidationError

from ntf.conditions import Condition, evaluate
from ntf.errors import Invalid
from ntf.schemas import check_data, check_schema


@pytest.mark.parametrize(
    ("condition", "context", "result"),
    [
        ("amount > 5000", {"amount": 5000.5}, True),
        ("amount > 5000", {"amount": 5000}, False),
        ('type == "EL" && days > 3', {"type": "EL", "days": 4}, True),
        ("has(context.urgent) && context.urgent", {}, False),
        ("has(trip.abroad) && trip.abroad == true", {"trip": {}}, False),
        ('note != null && note == "x"', {"note": None}, False),
        ("lines.exists(line, line.amount > 9)", {"lines": [{"amount": 10}]}, True),
        ('note == "days > 3 || x.y"', {"note": "a"}, False),
        ('size(note) > 0 && note.startsWith("a")', {"note": "ab"}, True),
        ('a.exists(x, x == 1) && b.exists(x, x == "b")', {"a": [1], "b": ["b"]}, True),
        ("double(amount) * 2.0 > 5.0", {"amount": 3}, True),
    ],
)
def test_a_condition_reads_the_context(condition, context, result):
    assert evaluate(condition, context) is result


@pytest.mark.parametrize(
    ("condition", "context", "message"),
    [
        ("amount > 5000", {"amout": 6000}, "context.amount: is required"),
        ("amount > 5000", {"amount": "6000"}, "context.amount: must be a number"),
        ("amount == 5000", {"amount": "5000"}, "context.amount: must be a number"),
        ("5000 < amount", {"amount": None}, "context.amount: must be a number"),
        ("days > 9 && amount > 1", {"days": 1}, "context.amount: is required"),
        ('type == "EL"', {}, "context.type: is required"),
        ('kind in ["EL", "SL"]', {"kind": 3}, "context.kind: must be text"),
        ("true || trip.days > 1", {"trip": {}}, "context.trip.days: is required"),
        ("amount * 2 > 5", {"amount": 1.5}, "context.amount: has the wrong type"),
        ("lines.exists(l, l.code == 5)", {"lines": [{"code": "5"}]}, "lines.0.code: must be a num"),
        ('context.tags.all(t, t != "x")', {"tags": ["a", 1]}, "context.tags.1: must be text"),
        ("days", {"days": 1}, "must give true or false"),
    ],
)
def test_a_missing_or_mistyped_field_never_counts_as_false(condition, context, message):
    with pytest.raises(Invalid, match=message):
        evaluate(condition, context)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("a.all(x, a.all(y, x > y))", "may not nest"),
        ("a.map(x, x + x).map(x, x + x) == []", "map only once"),
        ("sise(a) > 1", "did you mean 'size'"),
        ("a" * 1001, "at most 1000"),
    ],
)
def test_a_condition_that_is_costly_or_wrong_is_refused_when_saved(condition, message):
    with pytest.raises(ValidationError, match=message):
        TypeAdapter(Condition).validate_python(condition)


@pytest.mark.parametrize("reference", ["http://127.0.0.1:1/schema", "#/$defs/absent"])
def test_a_schema_refers_only_to_its_own_parts(reference):
    with pytest.raises(Invalid, match="must point inside the schema"):
        check_schema({"properties": {"a": {"$ref": reference}}}, "context_schema")


def test_a_schema_that_only_refers_to_itself_is_a_refusal_and_not_a_crash():
    with pytest.raises(Invalid, match="refers to itself"):
        check_data({"$ref": "#"}, {}, "context")


@pytest.mark.parametrize("target", ["a title", {"type": "txt"}])
def test_a_reference_must_lead_to_a_schema(target):
    with pytest.raises(Invalid, match=r"context_schema\.part"):
        check_schema({"part": target, "properties": {"a": {"$ref": "#/part"}}}, "context_schema")


def test_a_reference_that_an_id_leads_astray_is_a_refusal_and_not_a_crash():
    schema = {"$defs": {"x": {}}, "properties": {"a": {"$id": "urn:a", "$ref": "#/$defs/x"}}}
    with pytest.raises(Invalid, match="is broken"):
        check_data(schema, {"a": 1}, "context")


@pytest.mark.parametrize("amount", [19.99, 0.07, 1e300, 10**400])
def test_whole_cents_are_a_multiple_of_a_cent_and_half_a_cent_is_not(amount):
    schema = {"items": {"multipleOf": 0.01}}
    with pytest.raises(Invalid, match=r"context\.1: breaks the rule multipleOf"):
        check_data(schema, [amount, 19.995], "context")
    check_data(schema, [amount], "context")


def test_the_field_that_is_not_allowed_is_the_one_named():
    schema = {"patternProperties": {"^x": {}}, "additionalProperties": False}
    with pytest.raises(Invalid, match=r"context\.y: is not allowed"):
        check_data(schema, {"x1": 1, "y": 2}, "context")
