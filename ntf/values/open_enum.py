"""An enumeration to which installed packages add, such as the channels."""

import re
from enum import StrEnum
from typing import Any, Self

PATTERN = r"^[A-Z][A-Z0-9_]{0,31}$"


class OpenEnum(StrEnum):
    """Takes any name in capitals, so what is stored still opens once its package is removed.

    Iterating gives only the declared members. Compare with `==`, since the rest are made afresh.
    """

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not (isinstance(value, str) and re.fullmatch(PATTERN, value)):
            return None
        member = str.__new__(cls, value)
        member._name_ = member._value_ = str(value)
        return member

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": PATTERN, "examples": [str(name) for name in cls]}
