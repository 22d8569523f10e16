import threading

import pytest
from pydantic import TypeAdapter, ValidationError

from ntf.conditions import Condition, check_condition, evaluate
from ntf.conditions.parser import parse
from ntf.conditions.tree import Call, Literal, Loop, Name, Select
from ntf.errors import Invalid
from ntf.limits import budget
from ntf.limits.budget import TooCostly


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
        ("days = 3", "= is not expected at character 6"),
        ("days > 3 and urgent", "and is not expected"),
        ("(days > 3", "ends too soon"),
        ("kind == 'EL", "' is not expected"),
        (r"code.matches('\d')", "unknown escape"),
        ("days > 9223372036854775808", "too large"),
        ("a" * 1001, "at most 1000"),
    ],
)
def test_a_condition_that_is_costly_or_wrong_is_refused_when_saved(condition, message):
    with pytest.raises(ValidationError, match=message):
        TypeAdapter(Condition).validate_python(condition)


@pytest.mark.parametrize(
    "condition",
    [
        "account == wanted",
        "wanted != account",
        "account in [wanted]",
        'account in ["1", wanted]',
        "account in numbers",
        "wanted in by_account",
        "account != null && account == 4100",
        "account == null || account > wanted",
        "false && account == wanted",
        "true ? true : account == wanted",
        "(wanted > 0 ? account : '') == wanted",
        "[account] == [wanted]",
        "[1, [account]] == [2, [wanted]]",
        "{'a': account} == {'a': wanted}",
        "context['account'] == (4100)",
        "[account][0] == wanted + 0",
        "size(numbers) == account",
        "string(wanted) == wanted",
        "numbers.exists(n, n == account)",
        "[wanted, account].exists(n, n == 4100)",
        "numbers.map(n, string(n)).all(n, n != wanted)",
        "size(numbers.filter(n, account == n)) > 0",
        "(wanted > 1) == 1",
        "account == nothing",
        "timestamp('2027-01-01T00:00:00Z') != account",
    ],
)
def test_no_spelling_compares_unlike_types(condition):
    context = {"account": "4100", "wanted": 4100, "numbers": [4100], "by_account": {"4100": 1}}
    with pytest.raises(
        Invalid, match=r"^context\.(account|by_account|wanted|numbers|nothing)\S*: must be"
    ):
        evaluate(condition, context | {"nothing": None})


def test_a_null_that_is_known_to_be_meant_equals_nobody():
    event = {"actor": None, "requester": "eve"}
    assert evaluate("actor != requester", event, "data", nullable=["actor"])


def test_both_fields_of_an_unlike_pair_are_named():
    context = {"limit": 5, "lines": [{"amount": 9}, {"amount": "1"}]}
    message = "data.lines.1.amount: must be a number, to match data.limit"
    with pytest.raises(Invalid, match=message):
        evaluate("lines.exists(l, limit < l.amount)", context, "data")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("6000", "900"),
        ("B", "A"),
        ("20270102", "20270101"),
        ("02/01/2027", "01/02/2027"),
        ("2027-13-45", "2027-01-01"),
        ("2027-01-01", "09:00"),
        ("", "2027-01-01"),
    ],
)
def test_texts_have_no_order(a, b):
    with pytest.raises(Invalid, match=r"context\.a: is text|context\.b: is text"):
        evaluate("a > b", {"a": a, "b": b})


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("2027-01-02", "2026-12-31"),
        ("2027-01-02T09:00", "2027-01-02"),
        ("2027-01-02T09:00:00Z", "2027-01-02T10:00:00+05:30"),
        ("2027-01-02T09:00:00.5Z", "2027-01-02T09:00:00Z"),
        ("18:30", "09:00:00"),
        ("2027-02", "2027-01"),
    ],
)
def test_iso_dates_and_times_are_in_order_of_time(later, earlier):
    assert evaluate("a > b && !(a <= b)", {"a": later, "b": earlier})


@pytest.mark.parametrize(
    "condition",
    [
        "size('राम') == 3",
        "7 / 2 == 3 && -7 / 2 == -3",
        "timestamp(at).getHours('Asia/Kolkata') == 1 && timestamp(at).getDate('+05:30') == 2",
        "timestamp(at).getHours() == 20",
        "end == '' || end > at",
        "!(has(context.urgent) && urgent)",
        "!(end != '' && context.trip.city.startsWith('P'))",
        "gap != 'x' && (gap == null || end == 'y')",
    ],
)
def test_what_is_true(condition):
    assert evaluate(condition, {"at": "2027-01-01T20:00:00Z", "end": "", "gap": None})


@pytest.mark.parametrize("condition", ["double(a) > 5.0", "0.0 / b > 1.0", "int(a) > 5"])
def test_what_is_not_a_number_is_not_a_small_one(condition):
    with pytest.raises(Invalid, match=r"context\.[ab]: "):
        evaluate(condition, {"a": "NaN", "b": 0.0})


TRIP = {"enum": ["domestic", "international"]}
SCHEMA = {
    "$defs": {"trip": TRIP},
    "properties": {
        "trip": TRIP,
        "optional": {"anyOf": [{"$ref": "#/$defs/trip"}, {"type": "null"}]},
        "titled": {"oneOf": [{"const": "international", "title": "International"}]},
        "tags": {"items": TRIP},
        "legs": {"items": {"allOf": [{"properties": {"trip": TRIP}}]}},
        "free": {"anyOf": [TRIP, {"type": "string"}]},
    },
}


@pytest.mark.parametrize(
    "condition",
    [
        "trip == X",
        "X != context['trip']",
        "trip in ['domestic', X]",
        "trip in {X: 1}",
        "{X: true}[trip]",
        "optional != null && optional == X",
        "titled == X",
        "X in tags",
        "tags == [X]",
        "tags[0] == X",
        "[X].exists(t, t == trip)",
        "trip == (free == 'a' ? X : 'domestic')",
        "legs.filter(l, true).exists(l, l.trip == X)",
        "X in legs.map(l, l.trip)",
        "trip.startsWith(X)",
    ],
)
def test_a_value_that_a_field_cannot_have_is_named(condition):
    check_condition(condition.replace("X", "'international'"), "condition", SCHEMA)
    with pytest.raises(Invalid, match=r"'International'\)?; its choices are .*'international'"):
        check_condition(condition.replace("X", "'International'"), "condition", SCHEMA)


@pytest.mark.parametrize(
    "condition", ["free == 'x'", "other == 'x'", "trip != ''", "other.exists(trip, trip == 'x')"]
)
def test_a_value_that_the_schema_leaves_open_is_not_questioned(condition):
    assert check_condition(condition, "condition", SCHEMA) is None


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("timestamp(at).getHours('Asia/Pune') > 9", "'Asia/Pune' is not a time zone"),
        ("note.matches('(')", "is not a regular expression"),
        ("timestamp(at) > timestamp('2027-01-01')", "must be a time such as"),
        ("amount > '5000'", "'5000' is text, which has no order"),
        ("a" + ".b" * 400 + " > 1", "120 levels deep"),
    ],
)
def test_a_condition_that_no_request_could_pass_is_not_saved_but_still_opens(condition, message):
    assert TypeAdapter(Condition).validate_python(condition) == condition
    with pytest.raises(Invalid, match=message):
        check_condition(condition, "condition")


def test_a_chain_is_given_time_for_the_length_of_its_conditions():
    with budget.limit(0):
        evaluate("a == 1" + " " * 994, {"a": 1})
        assert budget.check() > 0


@pytest.mark.parametrize("sign", ["==", "!=", ">", "in"])
@pytest.mark.parametrize("other", [5, "x", [5]])
def test_a_null_that_nobody_expected_is_named_beside_another_field(sign, other):
    with pytest.raises(Invalid, match=r"^context\.(gap|other)"):
        evaluate(f"gap {sign} other", {"gap": None, "other": other})
    assert not evaluate(f"gap != null && gap {sign} other", {"gap": None, "other": [other]})


def test_an_item_that_decides_a_loop_excuses_a_null_in_another_whichever_comes_first():
    unset, own, other = ({"project": project} for project in (None, "apollo", "gemini"))
    for lines in [unset, own], [own, unset]:
        context = {"lines": lines, "home": "apollo"}
        assert evaluate("lines.exists(l, l.project == home)", context)
        assert not evaluate("lines.all(l, l.project != home)", context)
    with pytest.raises(Invalid, match=r"^context.lines.1.project: .* tested with `!= null`"):
        evaluate("lines.exists(l, l.project == home)", {"lines": [other, unset], "home": "apollo"})


def test_long_lists_are_answered():
    context = {"hours": [1] * 16_000, "names": [f"name{n}" for n in range(300)]}
    assert evaluate("size(hours.filter(h, h > 0)) > 3", context)
    assert evaluate(r"names.all(n, n.matches(r'^\w{1,50}$'))", context)


@pytest.mark.parametrize(
    "condition",
    ["a.all(x, a == a)", "size(a.map(x, a + a)) > 1", "text.matches('[ab]*a[ab]{5000}c')"],
)
def test_a_condition_that_would_take_long_is_refused(condition):
    with pytest.raises(TooCostly, match="takes too long"):
        evaluate(condition, {"a": [1] * 16_000, "text": "ab" * 16_000})


@pytest.mark.parametrize(("items", "on_the_loop"), [(1, True), (16_000, False)])
async def test_only_a_slow_check_leaves_the_event_loop(items, on_the_loop):
    def judge():
        return evaluate("a.all(x, x > 0)", {"a": [1] * items}), threading.current_thread()

    assert evaluate("a.all(x, x > 0)", {"a": []})
    answer, thread = await budget.run(judge)
    assert (answer, thread is threading.current_thread()) == (True, on_the_loop)


def test_the_tree_keeps_loops_as_they_were_written():
    test = Call(">", (Select(Name("l"), "amount"), Literal(-2.5)))
    assert parse("lines.exists(l, l.amount > -2.5)") == Loop("exists", Name("lines"), "l", test)
