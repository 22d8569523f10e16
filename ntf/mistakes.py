"""What pydantic and jsonschema find wrong with a value, as a person filling a form would say it."""

from collections.abc import Mapping
from typing import Any

from ntf.phrases import Phrase

KEY_PATTERN = r"^[a-z0-9][a-z0-9_.-]*$"
REQUIRED = Phrase("is required")

_NOT_VALID = Phrase("is not valid")
_DATE = Phrase("must be a date written as YYYY-MM-DD")
_URL = Phrase("must be a web address such as https://example.com")

_PATTERNS = {
    KEY_PATTERN: Phrase(
        "may have only small letters (a to z), digits, dots, dashes and underscores"
    ),
    r"^https?://\S+$": _URL,
    **dict.fromkeys([r"^[0-9]{1,30}$", r"^[0-9]{1,50}$"], Phrase("may have only digits")),
}
# By the first word of a pydantic error's type, or by a JSON Schema type or keyword.
_KINDS = {
    **dict.fromkeys(["missing", "required", "dependentRequired"], REQUIRED),
    **dict.fromkeys(["float", "finite", "decimal", "number"], Phrase("must be a number")),
    **dict.fromkeys(["int", "integer"], Phrase("must be a whole number")),
    **dict.fromkeys(["enum", "literal", "const", "oneOf"], Phrase("is not one of the choices")),
    **dict.fromkeys(["bool", "boolean"], Phrase("must be yes or no")),
    **dict.fromkeys(["list", "tuple", "set", "array"], Phrase("must be a list")),
    **dict.fromkeys(["datetime", "timezone"], Phrase("must be a date and time")),
    "date": _DATE,
    "time": Phrase("must be a time such as 09:00"),
    "string": Phrase("must be text"),
    "url": _URL,
    "uniqueItems": Phrase("has the same entry twice"),
}
# Pydantic's names for JSON Schema's limits, and where its context has the figure.
_LIMITS = {
    "greater_than": ("exclusiveMinimum", "gt"),
    "greater_than_equal": ("minimum", "ge"),
    "less_than": ("exclusiveMaximum", "lt"),
    "less_than_equal": ("maximum", "le"),
    "multiple_of": ("multipleOf", "multiple_of"),
    "string_too_short": ("minLength", "min_length"),
    "string_too_long": ("maxLength", "max_length"),
    "too_short": ("minItems", "min_length"),
    "too_long": ("maxItems", "max_length"),
    "string_pattern_mismatch": ("pattern", "pattern"),
}


def of_pydantic(error: Mapping[str, Any]) -> str:
    """Programs go on reading pydantic's English."""
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":
        return str(context.get("error", error["msg"]))
    if kind == "date_from_datetime_parsing":  # For 01/03/2027, "invalid character in year".
        return _DATE
    if kind in _LIMITS:
        keyword, limit = _LIMITS[kind]
        # Text that a validator has seen first is measured as a list would be.
        if isinstance(error.get("input"), str):
            keyword = keyword.replace("Items", "Length")
        return of_keyword(keyword, context.get(limit)).in_api(error["msg"])
    empty = kind.endswith("_type") and error.get("input", "") is None
    said = REQUIRED if empty else _KINDS.get(kind.partition("_")[0], _NOT_VALID)
    return said.in_api(error["msg"])


def of_keyword(keyword: str, expected: Any) -> Phrase:
    """For a value that fails one keyword of a JSON Schema."""
    match keyword:
        case "minimum":
            return Phrase("must be at least %(least)s", least=expected)
        case "exclusiveMinimum":
            return Phrase("must be more than %(least)s", least=expected)
        case "maximum":
            return Phrase("must be at most %(most)s", most=expected)
        case "exclusiveMaximum":
            return Phrase("must be less than %(most)s", most=expected)
        case "multipleOf":
            return Phrase("must be a multiple of %(unit)s", unit=expected)
        case "minLength" if expected == 1:
            return REQUIRED
        case "minLength":
            return Phrase("must have at least %(least)s characters", least=expected)
        case "maxLength":
            return Phrase("may have at most %(most)s characters", most=expected)
        case "minItems" if expected == 1:
            return Phrase("needs at least one entry")
        case "minItems":
            return Phrase("needs at least %(least)s entries", least=expected)
        case "maxItems":
            return Phrase("may have at most %(most)s entries", most=expected)
        case "pattern" | "format":
            return _PATTERNS.get(expected, Phrase("is not written in the expected form"))
        case "type":
            return _KINDS.get(expected if isinstance(expected, str) else expected[0], _NOT_VALID)
    return _KINDS.get(keyword, _NOT_VALID)
