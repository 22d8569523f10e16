import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from cli.main import app
from ntf.approvals.setup.versions import SHIPPED
from ntf.as_code.differences import differences
from ntf.as_code.reading import read_folder
from ntf.as_code.schemas import json_schemas
from ntf.as_code.writing import write_folder
from ntf.errors import Conflict, Invalid
from ntf.formats.yaml_files import read_yaml
from ntf.formats.yaml_text import as_yaml
from ntf.notices.types import catalog

LEAVE, TRIP = {"request-types/leave": {"key": "leave"}}, {"request-types/trip": {"key": "trip"}}
PIECES = [
    *"\n\r\t #:-'\"=~\x85\u2028\ufeff\xa0\u200d",
    "NO",
    "010",
    "1e3",
    "<<",
    "हिंदी",
    "😀",
    "---",
]


def save(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_is_read_back_as_it_was_written(tmp_path_factory, text):
    path, value = tmp_path_factory.getbasetemp() / "text.yaml", {text: [text], "last": text}
    path.write_text(as_yaml(value), "utf-8")

    assert read_yaml(path) == [value] == [yaml.safe_load(path.read_bytes())]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"README.md": "", "_mine.yaml": "a: 1"}, "holds no YAML file"),
        ({"setings.yaml": "{}"}, "setings.yaml is no part .* did you mean 'settings'"),
        ({"request_types/a.yaml": "key: a"}, "did you mean 'request-types'"),
        ({"request-types/hr/a.yaml": "key: a"}, "a.yaml is no part"),
        ({"request-types/a.ymal": "key: a"}, "a.ymal is not read"),
        ({"settings.json": "{}", "calendars.yaml": "{}"}, "settings.json is not read"),
        ({"settings.yaml": "{}", "Settings.yml": "{}"}, "are both settings"),
        ({"settings.yaml": "# nothing"}, "settings.yaml is empty"),
        ({"settings.yaml": "currency: INR\ncurrency: GBP"}, "'currency' appears twice"),
        ({"settings.yaml": "{}\n---\n{}"}, "more than one document"),
        ({"calendars.yaml": "Pune:"}, "calendars.yaml: Pune: "),
        ({"calendars.yaml": "Pune: {remove: false}"}, "calendars.yaml: Pune.remove: "),
        ({"person-fields.yaml": "Grade: {type: TEXT}"}, "person-fields.yaml: Grade: must begin"),
        ({"notices/a.yaml": "wording: {hi_IN: {}, hi-IN: {}}"}, "wording: the keys .* the same"),
        ({"request-types/trip.yaml": "key: leave"}, "trip.yaml: key: is 'leave', but the file"),
        (
            {"request-types/a.yaml": "{key: a, scheduled: [steps: [resolver: COUNTERPART]]}"},
            "a.yaml: scheduled.0.effective_from: is required",
        ),
    ],
)
def test_a_folder_that_may_not_say_what_was_meant_is_refused(tmp_path, files, said):
    save(tmp_path, files)

    with pytest.raises(Invalid, match=said):
        read_folder(tmp_path)


def test_a_folder_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(Invalid, match=r"There is no .*confg"):
        read_folder(tmp_path / "confg")


def test_files_are_read_as_people_name_them(tmp_path):
    calendar = "101: {timezone: Europe/Oslo, country: NO}"
    save(tmp_path, {"Request-Types/LEAVE.YML": "key: leave", "calendars.yaml.txt": calendar})

    found = read_folder(tmp_path).contents

    assert found["request-types/leave"].key == "leave"
    assert found["calendars"]["101"].country == "NO"


def test_exporting_again_removes_its_own_stale_files_and_no_others(tmp_path):
    write_folder(tmp_path, LEAVE | TRIP)
    trip, leave = (tmp_path / f"request-types/{key}.yaml" for key in ("trip", "leave"))
    leave.write_text(leave.read_text() + "# Ask HR first.\n")
    copy = {"request-types/loan.yaml": trip.read_text().replace("key: trip", "key: loan")}
    save(tmp_path, copy | {"README.md": "Mine", ".github/ci.yaml": "on: push"})
    expected = {path: text for path, text in contents(tmp_path).items() if path != trip}

    written = write_folder(tmp_path, LEAVE)

    assert contents(tmp_path) == expected
    assert (written.removed, written.kept) == ([trip], [trip.with_name("loan.yaml")])


def test_export_writes_nothing_while_a_file_of_the_users_is_in_the_way(tmp_path):
    save(tmp_path, {"request-types/leave.yml": "{key: leave, status: RETIRED}"})
    before = contents(tmp_path)

    with pytest.raises(Conflict, match=r"leave\.yml. Move them, or export with --overwrite"):
        write_folder(tmp_path, LEAVE | TRIP)
    assert contents(tmp_path) == before

    write_folder(tmp_path, LEAVE | TRIP, overwrite=True)
    assert read_folder(tmp_path).contents["request-types/leave"].status is None


def test_the_schemas_are_written_with_no_server(tmp_path):
    assert CliRunner().invoke(app, ["schemas", str(tmp_path)]).exit_code == 0

    assert "steps" in json.loads((tmp_path / ".schemas/chain.json").read_bytes())["required"]


def test_a_difference_shows_the_keys_that_a_change_stands_under():
    def calendars(day):
        return {"calendars": {"Goa": {"a": 1}, "Pune": {"days": [*"abcde", day]}}}

    assert differences(calendars("f"), calendars("g"))["calendars"].splitlines() == [
        *["  Pune:", "    days:", "  ...", "      - d", "      - e", "-     - f", "+     - g"]
    ]


def test_the_shipped_definitions_fit_the_schemas_and_a_misspelling_does_not():
    schemas = {name: Draft202012Validator(schema) for name, schema in json_schemas().items()}
    [rules] = read_yaml(catalog.SHIPPED / "subscriptions.yaml")

    for definition in read_yaml(SHIPPED):
        schemas["request-types"].validate(definition)
        schemas["chain"].validate(definition["chain"])
    for path in catalog.SHIPPED.glob("types/*.yaml"):
        schemas["notice-types"].validate(*read_yaml(path))
    schemas["subscriptions"].validate([{k: r[k] for k in r if k != "id"} for r in rules])

    assert not schemas["chain"].is_valid({"steps": [{"resolver": "MANGER"}]})
    assert not schemas["settings"].is_valid({"digest.huor": 8})
