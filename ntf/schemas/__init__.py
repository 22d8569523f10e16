"""JSON Schemas that modules declare for a request's context and a notice's data."""

from ntf.schemas.checks import check_data, check_schema, texts_with_format
from ntf.schemas.choices import EACH, choices_of
from ntf.schemas.keywords import same

__all__ = ["EACH", "check_data", "check_schema", "choices_of", "same", "texts_with_format"]
