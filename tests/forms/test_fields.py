import json
from dataclasses import replace

import pytest

from ntf.conditions import evaluate
from ntf.errors import Invalid
from ntf.forms import KINDS, Choice, FormField, field_key, key_from, read_form, write_form
from ntf.schemas import check_data, check_schema

WRITTEN_BY_HAND = {
    "$defs": {
        "cabin": {"enum": ["economy", "business"]},
        "leg": {"type": "object", "properties": {"km": {"type": "integer", "maximum": 900}}},
    },
    "required": ["ticket", "days"],
    "properties": {
        "days": {"type": "number", "exclusiveMinimum": 0, "x-unit": "day"},
        "cabin": {"anyOf": [{"$ref": "#/$defs/cabin"}, {"type": "null"}]},
        "legs": {"type": "array", "items": {"$ref": "#/$defs/leg"}, "maxItems": 5},
        "costCentre": {"type": "string", "pattern": "^[A-Z]+$"},
        "either": {"anyOf": [{"type": "string"}, {"type": "number"}]},
        "anything": True,
        "parent": {"$ref": "#"},
    },
    "dependentRequired": {"cabin": ["legs"]},
}


def changed(key, **changes):
    fields = [replace(f, **changes) if f.key == key else f for f in read_form(WRITTEN_BY_HAND)]
    written = write_form(WRITTEN_BY_HAND, fields)
    check_schema(written, "schema")
    assert read_form(written)[:6] == fields[:6]
    return written


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.offered])
def test_every_kind_reads_back_as_it_was_written(kind):
    choices = (Choice("a", "First"), Choice("b", "Second")) if kind == "choice" else ()
    columns = (FormField("cost", "Price", "money", True, total=True),) if kind == "table" else ()
    fields = [FormField("it", "Its label", kind, True, "Some help", choices, columns)]
    schema = write_form(None, fields)
    check_schema(schema, "schema")
    assert read_form(schema) == fields


def test_a_schema_written_by_hand_is_read_and_comes_back_untouched():
    fields = read_form(WRITTEN_BY_HAND)
    assert [(f.label, f.kind, f.required) for f in fields] == [
        ("Days", "number", True),
        ("Cabin", "choice", False),
        ("Legs", "table", False),
        ("Cost centre", "text", False),
        ("Either", "other", False),
        ("Anything", "other", False),
        ("Parent", "group", False),
        ("Ticket", "other", True),
    ]
    assert json.dumps(write_form(WRITTEN_BY_HAND, fields)) == json.dumps(WRITTEN_BY_HAND)


def test_a_change_keeps_the_rules_that_the_form_does_not_show():
    renamed = changed("costCentre", label="Centre")["properties"]["costCentre"]
    assert renamed == {"type": "string", "pattern": "^[A-Z]+$", "title": "Centre"}
    assert changed("days", kind="money")["properties"]["days"]["exclusiveMinimum"] == 0
    as_text = changed("days", kind="text")["properties"]["days"]
    assert as_text == {"type": "string", "x-unit": "day", "title": "Days"}
    columns = (FormField("km", "Km", "number", total=True), FormField("fare", "Fare", "money"))
    legs = changed("legs", columns=columns)["properties"]["legs"]
    assert (legs["maxItems"], legs["items"]["properties"]["km"]["maximum"]) == (5, 900)


def test_new_choices_replace_the_old_and_null_stays_allowed():
    schema = changed("cabin", choices=(Choice("economy", "Coach"), Choice("first", "First")))
    rest = {"ticket": 1, "days": 1, "legs": []}
    for cabin in ("economy", "first", None):
        check_data(schema, rest | {"cabin": cabin}, "context")
    with pytest.raises(Invalid):
        check_data(schema, rest | {"cabin": "business"}, "context")


def test_a_required_table_needs_a_line():
    with pytest.raises(Invalid, match="legs"):
        check_data(changed("legs", required=True), {"ticket": 1, "days": 1, "legs": []}, "context")


@pytest.mark.parametrize("label", ["In", "Context", "2nd day", "यात्रा", "Café (€)", "Type", "Size"])
def test_a_condition_can_name_the_key_of_any_label(label):
    key = field_key(label, "number", ())
    assert evaluate(f"{key} > 1", {key: 2})


def test_a_key_that_is_taken_gets_a_number():
    assert key_from("Café visit!", {"cafe_visit", "cafe_visit_2"}, "type") == "cafe_visit_3"
