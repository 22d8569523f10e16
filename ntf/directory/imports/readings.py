"""What a cell could mean as a number or a date, under each convention for writing one. Pure."""

import re
import time
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache

from babel.numbers import get_currency_symbol

from ntf.directory.fields.attributes import Value
from ntf.values import amounts

# By convention. Empty if the text is no such value under any.
Readings = dict[str, Value]

DECIMAL_POINT, DECIMAL_COMMA = "point", "comma"
DAY_FIRST, MONTH_FIRST = "day", "month"


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    # In thousands, or in lakhs and crores.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"([+-]?)({grouped}|\d+|(?=[{mark}]))(?:[{mark}](\d+))?")


_NUMBERS = {
    DECIMAL_POINT: _number_pattern(".", ", '\u2019"),
    DECIMAL_COMMA: _number_pattern(",", ". '\u2019"),
}
_LONGEST = 40
_OTHER_SIGNS = {"INR": ("Rs.", "Rs")}

# A time in a zone is on another day elsewhere, unless it is only there to fill the format.
_TIME = re.compile(
    r"[ T](\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?|00:00:00(\.0+)?(Z|[+-]\d\d:?\d\d))$", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_IN_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%A %d %B %Y", "%A %B %d %Y")


@lru_cache(maxsize=4096)
def as_number(text: str, currency: str | None) -> Readings:
    """Only the tenant's own currency may stand beside it, since nothing is converted."""
    if len(text) > _LONGEST:
        return {}
    if currency:
        symbol = get_currency_symbol(currency, "en")
        for sign in (currency, symbol, *_OTHER_SIGNS.get(currency, ())):
            text = text.removeprefix(sign).removesuffix(sign).strip()
    found: Readings = {}
    for convention, pattern in _NUMBERS.items():
        if parts := pattern.fullmatch(text.replace("\u2212", "-")):
            whole = "".join(filter(str.isdecimal, parts[2]))
            found[convention] = amounts.as_number(Decimal(f"{parts[1]}0{whole}.{parts[3] or 0}"))
    return found


@lru_cache(maxsize=4096)
def as_date(text: str) -> Readings:
    """A year of two digits is no date, since it may be a birth or the end of a contract."""
    if len(text) > _LONGEST:
        return {}
    text = _TIME.sub("", text)
    if parts := _YEAR_LAST.fullmatch(text):
        one, other, year = parts.groups()
        days = {DAY_FIRST: _day(year, other, one), MONTH_FIRST: _day(year, one, other)}
    else:
        parts = _YEAR_FIRST.fullmatch(text)
        day = _day(*parts.groups()) if parts else _day_in_words(text)
        days = {DAY_FIRST: day, MONTH_FIRST: day}
    return {convention: day.isoformat() for convention, day in days.items() if day}


def _day(*parts: str) -> date | None:
    with suppress(ValueError):
        return date(*map(int, parts))
    return None


def _day_in_words(text: str) -> date | None:
    words = re.sub(r"\bsept\b", "sep", re.sub(r"[-/.,\s]+", " ", text.lower()))
    for layout in _IN_WORDS:
        with suppress(ValueError):
            return date(*time.strptime(words, layout)[:3])
    return None
