"""CEL's functions and arithmetic, on Python's values."""

import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from ntf.limits import patterns
from ntf.phrases import Phrase
from ntf.values import amounts

WHOLE_NUMBERS = range(-(2**63), 2**64)

_WHOLE = re.compile(r"[+-]?[0-9]+")
_DIGITS = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_DECIMAL = re.compile(rf"[+-]?(?:{_DIGITS}|inf|infinity)", re.IGNORECASE)
_OFFSET = r"[+-]\d\d:\d\d"
_TIMESTAMP = re.compile(rf"\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|{_OFFSET})")
_SECONDS = {"h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_SPAN = re.compile(rf"({_DIGITS})({'|'.join(_SECONDS)})")
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_SPAN.pattern})+)")

PARTS_OF_A_TIME: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
_UNITS = {
    "getHours": timedelta(hours=1),
    "getMinutes": timedelta(minutes=1),
    "getSeconds": timedelta(seconds=1),
    "getMilliseconds": timedelta(milliseconds=1),
}


class Unusable(Exception):
    """Says what is wrong with the values, without repeating them: errors end up in logs."""


def call(function: str, values: list[Any], exact: bool = False) -> Any:
    types = tuple(map(type, values))
    overload = (function, *types)
    implementation = (_IN_DECIMAL.get(overload) if exact else None) or _OVERLOADS.get(overload)
    if implementation is None:
        mixed = set(types) == {int, float}
        hint = Phrase("; mixing whole and decimal numbers needs double(…)") if mixed else ""
        raise Unusable(Phrase("has the wrong type%(hint)s", hint=hint))
    try:
        result = implementation(*values)
    except ZeroDivisionError:
        raise Unusable("leads to a division by zero") from None
    except patterns.BadPattern as error:
        raise Unusable(str(error)) from None
    except (ArithmeticError, ValueError):
        raise Unusable("is out of range") from None
    # NaN would make every comparison false.
    if (type(result) is int and result not in WHOLE_NUMBERS) or result != result:
        raise Unusable("is out of range")
    return result


def zone(name: str) -> tzinfo:
    try:
        if re.fullmatch(_OFFSET, name):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise Unusable("is not a time zone such as Asia/Kolkata or +05:30") from None


def _quotient(left: int, right: int) -> int:
    """Towards zero, where Python rounds down."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _divide(left: float, right: float) -> float:
    return left / right if right or not left else left * math.copysign(math.inf, right)


def _written_as(form: re.Pattern[str], text: str, expected: str) -> str:
    if not form.fullmatch(text):
        raise Unusable(Phrase("must be %(problem)s", problem=expected))
    return text


def _int(text: str) -> int:
    return int(_written_as(_WHOLE, text, "a whole number"))


def _uint(value: float | str) -> int:
    number = _int(value) if isinstance(value, str) else value
    if number < 0:
        raise OverflowError
    return int(number)


def _timestamp(text: str) -> datetime:
    expected = "a time such as 2027-01-31T09:00:00Z"
    return datetime.fromisoformat(_written_as(_TIMESTAMP, text.upper(), expected))


def _duration(text: str) -> timedelta:
    spans = _SPAN.findall(_written_as(_DURATION, text, "a duration such as 1h30m"))
    length = timedelta(seconds=sum(float(count) * _SECONDS[unit] for count, unit in spans))
    return -length if text.startswith("-") else length


def _decimal_text(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():f}" if math.isfinite(number) else str(number)


def _timestamp_text(moment: datetime) -> str:
    whole_milliseconds = moment.microsecond and not moment.microsecond % 1000
    return moment.isoformat(timespec="milliseconds" if whole_milliseconds else "auto")


def _duration_text(length: timedelta) -> str:
    if length < timedelta():
        return f"-{_duration_text(-length)}"
    if timedelta() < length < timedelta(seconds=1):
        micro = length.microseconds
        return f"{micro}µs" if micro < 1000 else f"{_decimal_text(micro / 1000)}ms"
    minutes, rest = divmod(length, timedelta(minutes=1))
    hours = f"{minutes // 60}h" if minutes >= 60 else ""
    return (
        hours + (f"{minutes % 60}m" if minutes else "") + f"{_decimal_text(rest.total_seconds())}s"
    )


def _sum(items: list[Any]) -> float:
    """In decimal, so that 0.1 and 0.2 make 0.3."""
    if not set(map(type, items)) <= {int, float}:
        raise Unusable("must all be numbers")
    if float in map(type, items):
        return float(sum(map(amounts.exact, items)))
    return int(sum(items))


def _in_decimal(operation: Callable[[Decimal, Decimal], Decimal]) -> Callable[..., float]:
    return lambda left, right: float(operation(amounts.exact(left), amounts.exact(right)))


def _same(value: Any) -> Any:
    return value


def _in_zone(part: Callable[[datetime], int]) -> Callable[[datetime, str], int]:
    return lambda moment, name: part(moment.astimezone(zone(name)))


def _count_of(unit: timedelta) -> Callable[[timedelta], int]:
    return lambda length: int(length / unit)


# By the function and the types of its arguments.
_OVERLOADS: dict[tuple[Any, ...], Callable[..., Any]] = {
    ("!", bool): operator.not_,
    **{("-", number): operator.neg for number in (int, float)},
    **{("+", both, both): operator.add for both in (int, float, timedelta, str, bytes, list)},
    **{("-", both, both): operator.sub for both in (int, float, timedelta, datetime)},
    ("+", datetime, timedelta): operator.add,
    ("+", timedelta, datetime): operator.add,
    ("-", datetime, timedelta): operator.sub,
    **{("*", both, both): operator.mul for both in (int, float)},
    ("/", int, int): _quotient,
    ("/", float, float): _divide,
    ("%", int, int): lambda left, right: left - right * _quotient(left, right),
    **{("size", sized): len for sized in (str, bytes, list, dict)},
    ("sum", list): _sum,
    ("contains", str, str): operator.contains,
    ("startsWith", str, str): str.startswith,
    ("endsWith", str, str): str.endswith,
    ("matches", str, str): lambda text, pattern: patterns.matches(pattern, text),
    **{("int", number): int for number in (int, float)},
    ("int", str): _int,
    ("int", datetime): lambda moment: math.floor(moment.timestamp()),
    **{("uint", source): _uint for source in (int, float, str)},
    **{("double", number): float for number in (int, float)},
    ("double", str): lambda text: float(_written_as(_DECIMAL, text, "a number")),
    **{("string", source): str for source in (str, int)},
    ("string", bool): lambda truth: str(truth).lower(),
    ("string", float): _decimal_text,
    ("string", bytes): lambda data: data.decode(errors="replace"),
    ("string", datetime): _timestamp_text,
    ("string", timedelta): _duration_text,
    ("bytes", str): str.encode,
    ("bytes", bytes): _same,
    ("timestamp", str): _timestamp,
    ("timestamp", datetime): _same,
    ("duration", str): _duration,
    ("duration", timedelta): _same,
    **{(name, datetime): part for name, part in PARTS_OF_A_TIME.items()},
    **{(name, datetime, str): _in_zone(part) for name, part in PARTS_OF_A_TIME.items()},
    **{(name, timedelta): _count_of(unit) for name, unit in _UNITS.items()},
}
# JSON does not tell 100 from 100.0, so amounts of both kinds must mix.
_IN_DECIMAL = {
    (sign, *types): _in_decimal(operation)
    for sign, operation in zip(
        "+-*/", (operator.add, operator.sub, operator.mul, operator.truediv), strict=True
    )
    for types in ((float, float), (int, float), (float, int))
} | {("/", int, int): _in_decimal(operator.truediv)}
NAMES = frozenset(function for function, *_ in _OVERLOADS if function.isidentifier())
