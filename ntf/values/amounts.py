"""Amounts of money. They travel as JSON numbers, and are worked out in decimal."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, TypeGuard

from pydantic import BeforeValidator

from ntf.phrases import Phrase

Number = int | float

# Past this a JSON number no longer holds hundredths.
LARGEST = 10**13


def is_number(value: Any) -> TypeGuard[Number]:
    return type(value) is int or (isinstance(value, float) and math.isfinite(value))


def exact(number: Number) -> Decimal:
    """The digits as they were written, not the binary fraction nearest to them."""
    return Decimal(repr(number))


def as_number(value: Decimal) -> Number:
    return int(value) if value == value.to_integral_value() else float(value)


def total(numbers: Iterable[Number]) -> Number:
    return as_number(sum(map(exact, numbers), Decimal()))


def _amount(value: Any) -> Number:
    if not is_number(value):
        raise ValueError(Phrase("must be a number"))
    if value < 0:
        raise ValueError(Phrase("must not be below 0"))
    return value


Amount = Annotated[Number, BeforeValidator(_amount)]
