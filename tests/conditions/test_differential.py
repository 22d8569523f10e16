"""Seeded, well-typed conditions get the answer that release 0.1.0's CEL library gives them."""

import random

import cel
import pytest

from ntf.conditions import evaluate
from ntf.errors import Invalid

# A capital between < and > is filled with an expression of that type, or with a constant.
FORMS = {
    "B": [
        *("(<B> && <B>)", "(<B> || <B>)", "!(<B>)", "(<B> ? <B> : <B>)", "((<B>) == (<B>))"),
        *("<I> <O> <I>", "<I> <O> <F>", "<F> <O> <F>", "<F> <O> <I>", "<D> <O> <D>"),
        *("<T> <O> <T>", "<P> <O> <P>", "<S> == <S>", "<S> != <S>", "<L> == <L>"),
        *("<I> in <L>", "<F> in <L>", "<S> in tags", "<S> in [<S>, <S>]", "<S> in trip"),
        *("<S>.contains(<S>)", "<S>.startsWith(<S>)", "<S>.endsWith(<S>)", "<S>.matches(<R>)"),
        *("{'a': <I>, 'b': <S>} == {'a': <I>, 'b': <S>}", "[[<I>], [<S>]] != [[<I>], [<S>]]"),
        *("(has(context.extra) && context.extra <O> <I>)", "(!has(trip.via) || trip.via == <S>)"),
        *("(gap != null && gap <O> <I>)", "(gap == null || gap <O> <F>)", "gap in [null, <I>]"),
        *("('via' in trip && trip['via'] == <S>)", "(size(hours) > 1 && hours[1] <O> <I>)"),
        *("(days != 0 && <I> / days <O> <I>)", "(gap == null ? <I> : gap) <O> <I>"),
        *("hours.<Q>(h, h <O> days)", "lines.<Q>(l, l.amount <O> amount && l.code != kind)"),
        *("trip.<Q>(k, k == kind)", "lines.filter(l, l.code == kind).<Q>(l, l.amount > 2)"),
        *("string(<F>) == '2.5'", "string(<T>).endsWith('+05:30')", "string(<P>) == '1h30m0s'"),
        "bytes(<S>) <O> bytes(<S>)",
    ],
    "I": [
        *("(<I> + <I>)", "(<I> - <I>)", "(<I> * <I>)", "(<I> / 2)", "(<I> / -3)", "(<I> % 3)"),
        *("(-(<I>))", "int(<F>)", "int(string(<I>))", "size(<L>)", "tags.size()", "size(trip)"),
        *("size(code)", "(<B> ? <I> : <I>)", "[<I>, <I>][1]", "<T>.<G>()", "<P>.<U>()"),
        *("{'a': <I>}.a", "int(uint(size(hours)) + 2u)"),
    ],
    "F": [
        *("(<F> + <F>)", "(<F> - <F>)", "(<F> * <F>)", "(<F> / 4.0)", "double(<I>)", "(-(<F>))"),
        *("double(string(<F>))", "(<B> ? <F> : <F>)"),
    ],
    "S": ["(<S> + <S>)", "string(<I>)", "(<B> ? <S> : <S>)", "{'x': <S>}['x']"],
    "L": ["(<L> + <L>)", "[<I>, <I>]", "hours.filter(h, h <O> days)"],
    "T": ["(<T> + <P>)", "(<T> - <P>)"],
    "P": ["(<T> - <T>)", "(<P> + <P>)"],
}
LEAVES = {
    "B": ["urgent", "trip.abroad", "true", "false", "has(trip.via)"],
    "I": ["days", "context.days", "trip.nights", "trip['nights']", "0", "2", "7", "-7", "0x10"],
    "F": ["amount", "context.amount", "2.5", "0.1", "-3.0", "5e3", "double(huge)"],
    "S": ["kind", "code", "trip.city", "'EL'", '"a"', "''", "'राम'", r"'\u0930'", r"r'\d'"],
    "L": ["hours", "[]", "[1, 2]"],
    "D": ["start", "end", "'2027-01-15'", "'2027-02'"],
    "T": ["timestamp(at)", "timestamp('2027-01-31T23:30:00.250Z')"],
    "P": ["duration('1h30m')", "duration('-36h')", "duration('1.5s')", "duration(span)"],
    "R": [r"r'^\w+$'", r"r'\d{2,}'", "'(?i)^el'", "'^[[:alpha:]]+$'", r"r'\p{Devanagari}'", "'a$'"],
    "O": ["<", "<=", ">", ">=", "==", "!="],
    "Q": ["all", "exists", "exists_one", "existsOne"],
    "U": ["getHours", "getMinutes", "getSeconds", "getMilliseconds"],
    "G": [
        *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
        *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
    ],
}


def expression(dice, type, depth):
    leaf = type not in FORMS or depth <= 0 or (type != "B" and dice.random() < 0.4)
    text = dice.choice((LEAVES if leaf else FORMS)[type])
    if leaf:
        return text
    first, *rest = text.split("<")
    return first + "".join(expression(dice, part[0], depth - 1) + part[2:] for part in rest)


def context(dice):
    def text():
        return dice.choice(["EL", "el", "a", "a\n", "", "राम", "१२", "city", "42"])

    def whole():
        return dice.randint(-8, 8)

    def day():
        return f"2027-0{dice.randint(1, 2)}-{dice.choice([14, 15, 16])}"

    def maybe(name, value):
        return dice.choice([{}, {name: value}])

    trip = {"city": text(), "nights": whole(), "abroad": dice.random() < 0.5}
    return maybe("extra", whole()) | {
        "urgent": dice.random() < 0.5,
        "days": whole(),
        "amount": dice.choice([2.5, 7.0, 0.1, -0.75, 5000.5]),
        "huge": dice.choice([2**63, 10**30]),
        "gap": dice.choice([None, whole()]),
        "kind": text(),
        "code": dice.choice(["4100", "EL", ""]),
        "start": day(),
        "end": day() + dice.choice(["", "T10:00:00Z"]),
        "at": f"{day()}T{dice.randint(10, 23)}:45:10{dice.choice(['Z', '+05:30', '-08:00'])}",
        "span": dice.choice(["90m", "0", "250ms"]),
        "trip": trip | maybe("via", text()),
        "hours": [whole() for _ in range(dice.randint(0, 4))],
        "tags": [text() for _ in range(dice.randint(0, 3))],
        "lines": [{"amount": whole() / 2, "code": text()} for _ in range(dice.randint(0, 3))],
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_condition_gives_the_answer_that_it_always_gave(seed):
    dice, answers = random.Random(seed), []
    for _ in range(500):
        condition = expression(dice, "B", dice.randint(1, 4))
        before = cel.compile(condition)
        for values in (context(dice) for _ in range(3)):
            try:
                expected = before.execute({"context": values, **values})
            except (OverflowError, RuntimeError):  # a whole number out of range
                continue
            try:
                assert evaluate(condition, values) is expected, (condition, values)
            except Invalid as error:
                pytest.fail(f"{error} with {values}")
            answers.append(expected)
    assert min(answers.count(True), answers.count(False)) > 500


@pytest.mark.parametrize(
    "condition",
    [
        "+".join("a" * 496) + " == 496",
        "-".join(["a*2"] * 200) + " < 0",
        "||".join(["a==2"] * 160),
        "".join(f"a=={n}?false:" for n in range(2, 80)) + "true",
        "a==2||(" * 90 + "a==1" + ")" * 90,
        "size(" + "[" * 90 + "]" * 90 + ") == 1",
        "1 + 2 * 3 - 4 / 2 % 3 == 5 && a-1 == 0 || !true",
        "-9223372036854775808 < -a && .5e1 == 5.0 && 0xFFu == 255u // a comment",
        r"""'\x41\101\u00e9\t\\' == "AAé\u0009" + r'\' && size(b'\xffé') == 3""",
        "'''a\nb''' == 'a\\nb' && [1, 2,][1] == {'in': 2,}['in']",
    ],
    ids=lambda condition: condition[:16],
)
def test_so_does_one_that_is_long_deep_or_oddly_spelt(condition):
    assert evaluate(condition, {"a": 1}) is cel.compile(condition).execute({"a": 1})
