"""Constants in an expression that cannot be right, whatever the request holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from ntf.conditions import functions
from ntf.conditions.comparisons import ORDERINGS, iso_form
from ntf.conditions.fields import within
from ntf.conditions.parser import parse
from ntf.conditions.tree import Call, ListOf, Literal, Loop, MapOf, Name, Node, Select, walk
from ntf.limits import budget
from ntf.phrases import Phrase
from ntf.schemas import EACH, choices_of, same
from ntf.values import suggest

TEXT_TESTS = ("startsWith", "endsWith", "contains", "matches")


@dataclass(frozen=True)
class _Field:
    path: tuple[Any, ...]
    as_text: bool = False  # read through string(…)


@dataclass(frozen=True)
class _Several:
    """A list that the expression makes."""

    items: list["_Source"]


# What a node may stand for. None is anything that is worked out.
_Source = _Field | _Several | Literal | MapOf | None


@lru_cache(maxsize=1024)
def check_constants(source: str) -> None:
    """Raises ValueError for a zone, pattern or time that is none, and for text put in order."""
    for node, _ in walk(parse(source)):
        match node:
            case Call(sign, sides) if sign in ORDERINGS:
                for side in sides:
                    match side:
                        case Literal(str(text)) if not iso_form(text):
                            problem = Phrase(
                                "is text, which has no order: give a number or an ISO date"
                            )
                            raise ValueError(_about(text, problem))
            case Call(function, (*_, Literal(str(text)))):
                try:
                    if function in functions.PARTS_OF_A_TIME:
                        functions.zone(text)
                    elif function == "matches":
                        functions.call(function, ["", text])
                    elif function in ("timestamp", "duration"):
                        functions.call(function, [text])
                except functions.Unusable as error:
                    raise ValueError(_about(text, str(error))) from None


def _about(text: str, problem: str) -> Phrase:
    return Phrase("%(text)r %(problem)s", text=text, problem=problem)


def unknown_choice(source: str, schema: Mapping[str, Any], whole: str) -> str | None:
    """Describes the first constant that the schema's `enum` or `const` rules out."""
    for path, test, constant, choices in ruled_out(source, schema, whole):
        name = ".".join(str(step) for step in path if step is not EACH)
        return _never(name, test, constant, choices)
    return None


def ruled_out(
    source: str, schema: Mapping[str, Any], whole: str
) -> Iterator[tuple[tuple[Any, ...], str, Any, list[Any]]]:
    """Each field that never passes its test, with the test, the constant and its own choices."""
    choices_at = cache(partial(choices_of, schema))
    for test, fields, constant in _comparisons(source):
        budget.check()
        paths = [within(whole, field.path) for field in fields]
        choices: list[Any] = []
        for field, path in zip(fields, paths, strict=True):
            if not (own := choices_at(path)):
                break
            choices += map(_as_text, own) if field.as_text else own
        else:
            if not any(_passes(test, choice, constant) for choice in choices):
                yield paths[0], test, constant, choices


def field_of(node: Node, loops: tuple[Loop, ...]) -> tuple[Any, ...] | None:
    """The path of the one field that a node stands for, with EACH for any item of a list."""
    match _sources(node, loops):
        case [_Field(path, as_text=False)]:
            return path
    return None


def _as_text(choice: Any) -> str | None:
    try:
        return str(functions.call("string", [choice]))
    except functions.Unusable:
        return None


def _passes(test: str, choice: Any, constant: Any) -> bool:
    if test not in TEXT_TESTS:
        return choice == constant and same(choice, constant)
    budget.check()
    try:
        return bool(functions.call(test, [choice, constant]))
    except functions.Unusable:
        return False


def _never(name: str, test: str, constant: Any, choices: list[Any]) -> str:
    texts = {choice.lower(): choice for choice in choices if isinstance(choice, str)}
    listed = ", ".join(repr(choice)[:50] for choice in choices[:10] if choice is not None)
    listed += ", …" if len(choices) > 10 else ""
    if test in TEXT_TESTS:
        return f"no choice of {name} passes {test}({constant!r}); its choices are {listed}"
    nearest = suggest(texts.get(str(constant).lower(), str(constant)), texts.values())
    return f"{name} is never {constant!r}; its choices are {listed}{nearest}"


@lru_cache(maxsize=1024)
def _comparisons(source: str) -> list[tuple[str, list[_Field], Any]]:
    """Each constant that is tested against fields alone, with the test and those fields."""
    found = []
    for node, loops in walk(parse(source)):
        for test, one, other in _sides(node, loops):
            for some, constants in _pairs(one, other):
                fields = [field for field in some if isinstance(field, _Field)]
                if fields and len(fields) == len(some):
                    values = [c.value for c in constants if isinstance(c, Literal)]
                    # Asking whether a choice was made at all is no claim about the choices.
                    blanks = (None, "") if test == "!=" else (None,)
                    found += [(test, fields, value) for value in values if value not in blanks]
    return found


def _sides(node: Node, loops: tuple[Loop, ...]) -> Iterator[tuple[str, list[Any], list[Any]]]:
    match node:
        case Call(test, (left, right)) if test in ("==", "!=", *TEXT_TESTS):
            one, other = _sources(left, loops), _sources(right, loops)
            yield test, one, other
            if test not in TEXT_TESTS:
                yield test, other, one
        case Call("in", (value, items)):
            one, other = _sources(value, loops), _items(_sources(items, loops))
            yield "==", one, other
            yield "==", other, one
        case Call("[]", (MapOf(keys), key)):
            yield "==", _sources(key, loops), list(keys)


def _pairs(one: list[_Source], other: list[_Source]) -> Iterator[tuple[list[Any], list[Any]]]:
    """The two sides, and then what the lists and objects written on them hold."""
    yield one, other
    for source in other:
        if isinstance(source, _Several):
            yield from _pairs(_items(one), source.items)
        elif isinstance(source, MapOf):
            for key, value in zip(source.keys, source.values, strict=True):
                if isinstance(key, Literal):
                    yield from _pairs(_members(one, key.value), _sources(value, ()))


def _sources(node: Node, loops: tuple[Loop, ...]) -> list[_Source]:
    match node:
        case Name(name):
            for depth, loop in reversed(list(enumerate(loops))):
                if loop.variable == name:
                    return _items(_sources(loop.over, loops[:depth]))
            return [_Field((name,))]
        case Select(of, key) | Call("[]", (of, Literal(str(key)))):
            return _members(_sources(of, loops), key)
        case Call("[]", (of, _)) if not isinstance(of, MapOf):
            return _items(_sources(of, loops))
        case Call("string", (of,)):
            sources = _sources(of, loops)
            return [_Field(s.path, True) if isinstance(s, _Field) else None for s in sources]
        case Call("?:", (_, then, otherwise)):
            return _sources(then, loops) + _sources(otherwise, loops)
        case Loop("filter", over):
            return _sources(over, loops)
        case Loop("map", result=result) if result:
            return [_Several(_sources(result, (*loops, node)))]
        case ListOf(items):
            return [_Several([source for item in items for source in _sources(item, loops)])]
        case Literal() | MapOf():
            return [node]
    return [None]


def _items(sources: list[_Source]) -> list[_Source]:
    found: list[_Source] = []
    for source in sources:
        match source:
            case _Field(path):
                found.append(_Field((*path, EACH)))
            case _Several(items):
                found += items
            case MapOf(keys):
                found += [key if isinstance(key, Literal) else None for key in keys]
            case _:
                found.append(None)
    return found


def _members(sources: list[_Source], key: Any) -> list[_Source]:
    return [_Field((*s.path, key)) if isinstance(s, _Field) else None for s in sources]
