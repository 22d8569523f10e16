import pytest

from ntf.forms import read_form, write_form
from ntf.forms.rows import Row, fields_from, rows_of
from tests.forms.test_fields import WRITTEN_BY_HAND

STORED = {
    "type": "object",
    "required": ["mode"],
    "properties": {
        "mode": {"enum": ["air", "rail"], "description": "How you\nwill go"},
        "cost": {"type": "number", "maximum": 9000},
    },
}


def built(schema, rows):
    fields, problems = fields_from([Row.model_validate(row) for row in rows], read_form(schema))
    return write_form(schema, fields), problems


def stored_rows():
    return [row.model_dump() for row in rows_of(read_form(STORED))]


def test_rows_that_were_only_moved_change_nothing_but_the_order():
    schema, problems = built(WRITTEN_BY_HAND, rows_of(read_form(WRITTEN_BY_HAND))[::-1])
    assert (schema, problems) == (WRITTEN_BY_HAND, {})
    assert list(schema["properties"]) == list(WRITTEN_BY_HAND["properties"])[::-1]


def test_renaming_keeps_keys_values_limits_and_line_breaks():
    mode, cost = stored_rows()
    mode["choices"][0]["label"] = "Plane"
    mode["choices"].append({"label": "air"})
    schema, _ = built(STORED, [mode, cost | {"label": "Fare", "kind": "money"}])

    mode, cost = schema["properties"]["mode"], schema["properties"]["cost"]
    assert [(one["const"], one["title"]) for one in mode["oneOf"]] == [
        ("air", "Plane"),
        ("rail", "Rail"),
        ("air 2", "air"),
    ]
    assert mode["description"] == "How you\nwill go"
    assert (cost["title"], cost["format"], cost["maximum"]) == ("Fare", "money", 9000)


def test_a_new_field_does_not_inherit_the_key_of_a_removed_one():
    assert list(built(STORED, [{"label": "Cost"}])[0]["properties"]) == ["cost_2"]
    first, later = (built(None, [{"label": label}])[0] for label in ("यात्रा", "राशि"))
    assert first["properties"].keys() != later["properties"].keys()


@pytest.mark.parametrize(
    ("row", "control"),
    [
        ({"help": "No label"}, "label"),
        ({"label": "COST"}, "label"),
        ({"label": "x" * 201}, "label"),
        ({"label": "A", "kind": "group"}, "kind"),
        ({"label": "A", "kind": "choice"}, "choices"),
        ({"label": "A", "kind": "choice", "choices": [{"value": "1"}]}, "choices.0.label"),
        ({"label": "A", "kind": "table"}, "columns"),
        ({"label": "A", "kind": "table", "columns": [{"label": "B", "kind": "table"}]},
         "columns.0.kind"),
    ],
)  # fmt: skip
def test_an_unfinished_row_is_named_and_left_out(row, control):
    schema, problems = built(STORED, [*stored_rows(), row])
    assert (schema, list(problems)) == (STORED, [f"fields.2.{control}"])
