import gc
import random

import pytest
from jsonschema import Draft202012Validator

from ntf.errors import Invalid
from ntf.limits import budget
from ntf.limits.budget import TooCostly
from ntf.schemas import check_data, check_schema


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


def fits(schema, value):
    try:
        check_data(schema, value, "context")
    except TooCostly:
        raise
    except Invalid:
        return False
    return True


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?=.*\d)(?!0)\w{4,}$", "ab12", "abcd"),
        (r"(?<=-)\d+$", "a-12", "a12"),
        (r"^(\w)\1$", "aa", "ab"),
        (r"(?x) ^\d{4} - \d{2} $ # a month", "2027-01", "2027-1"),
        (r"^.{0,100000}$", "a", "a\nb"),
        (r"^([A-Za-z]+ ?)*$", "Asha Rao", "a" * 25 + "."),
    ],
)
def test_a_pattern_may_look_around_and_refer_back(pattern, good, bad):
    check_schema({"pattern": pattern}, "context_schema")
    assert (fits({"pattern": pattern}, good), fits({"pattern": pattern}, bad)) == (True, False)


def test_a_check_is_not_charged_for_the_garbage_collector(monkeypatch):
    clock = [budget.thread_time()]
    monkeypatch.setattr(budget, "thread_time", lambda: clock[0])

    def slowly(phase, _):
        clock[0] += 60 * (phase == "start")

    with budget.limit(1):
        gc.callbacks.append(slowly)
        gc.collect(0)
        gc.callbacks.remove(slowly)
        assert budget.check() == pytest.approx(1)
        clock[0] += 2
        with pytest.raises(budget.OverBudget):
            budget.check()


ENDLESS, STICKY = "^(a|aa|(?=a)a)*$", "a" * 90 + "."
DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ({"pattern": ENDLESS}, STICKY),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "pattern": ENDLESS}, STICKY),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {STICKY: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {ENDLESS: {}}}, {STICKY: 1}),
        ({"$ref": "#/$defs/d0"}, 1),
    ],
)
def test_a_check_that_would_never_end_is_refused(rule, value):
    schema = {"$defs": DOUBLING | {"d40": {}}, "properties": {"a": rule}}
    with pytest.raises(TooCostly, match="context.a:" if value == STICKY else "context:"):
        check_data(schema, {"a": value}, "context")


@pytest.mark.parametrize(
    "pattern", ["(a{999}){999}", "(?x)(a{999}) {999}", "(" * 20 + "a" + ")+" * 20]
)
def test_a_pattern_that_would_fill_the_memory_is_refused_when_saved(pattern):
    with pytest.raises(Invalid, match=r"context_schema\.pattern"):
        check_schema({"pattern": pattern}, "context_schema")


def test_thousands_of_objects_are_told_apart():
    items = [{"a": number} for number in range(2500)]
    assert fits({"uniqueItems": True}, [*items, {"a": True}])
    assert not fits({"uniqueItems": True}, [*items, {"a": 7.0}])


def test_the_keywords_written_here_agree_with_those_of_jsonschema():
    dice = random.Random(1)

    def schema(depth):
        if depth == 0:
            return dice.choice([True, False, {"type": "integer"}, {"$ref": "#/$defs/a"}])
        one = schema(depth - 1)
        rules = {"uniqueItems": True, "pattern": "^a", "prefixItems": [one]}
        rules |= {
            key: {"a": one} for key in ("properties", "patternProperties", "dependentSchemas")
        }
        rules |= {key: [one, schema(depth - 1)] for key in ("allOf", "anyOf", "oneOf")}
        for key in ("additionalProperties", "items", "contains", "if", "then", "else"):
            rules[key] = schema(depth - 1)
        last = {"unevaluatedProperties": schema(0), "unevaluatedItems": schema(0)}
        return dict(dice.sample(list(rules.items()), 3)) | dice.choice([{}, last])

    values = [1, "a", "b", [], [1, 1.0], [1, "a"], ["a", [1]], {"a": 1}, {"ab": "a", "b": 1}]
    for _ in range(150):
        whole = schema(2) | {"$defs": {"a": {"properties": {"b": True}, "prefixItems": [True]}}}
        for value in values:
            assert fits(whole, value) == Draft202012Validator(whole).is_valid(value), (whole, value)
