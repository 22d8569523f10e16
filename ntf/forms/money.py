"""Amounts in a tenant's one currency: adding them exactly, and writing them for a reader."""

from collections.abc import Iterable
from decimal import Decimal

from babel import Locale, numbers

# Babel works to 28 digits.
_TOO_LARGE = 10**15
_MOST_PLACES = 8


def total_of(values: Iterable[object]) -> Decimal:
    """By the digits as written, so 0.1 and 0.2 make 0.3. Only numbers count."""
    return sum((Decimal(str(value)) for value in values if type(value) in (int, float)), Decimal())


def places_in(amount: float | Decimal) -> int:
    return max(-int(Decimal(str(amount)).normalize().as_tuple().exponent), 0)


def places_of(currency: str | None) -> int:
    """Two for the rupee, none for the yen, three for the dinar."""
    return numbers.get_currency_precision(currency) if currency else 2


def format_money(amount: float | Decimal, currency: str | None, locale: Locale) -> str:
    """Never rounded: an approver must see the amount that they approve."""
    if not -_TOO_LARGE < amount < _TOO_LARGE or places_in(amount) > _MOST_PLACES:
        return f"{amount} {currency or ''}".strip()
    exact = Decimal(str(amount))
    if currency:
        return numbers.format_currency(exact, currency, locale=locale, decimal_quantization=False)
    pattern = f"{locale.decimal_formats[None].pattern.partition('.')[0]}.00"
    return numbers.format_decimal(exact, pattern, locale, decimal_quantization=False)
