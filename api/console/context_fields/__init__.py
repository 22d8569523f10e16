"""A request's context as labelled fields: to read, to compare, and to fill in."""

from api.console.context_fields.fields import Field, fields_of, people_in, with_note
from api.console.context_fields.filling import (
    default_values,
    read_amount,
    read_context,
    read_submitted,
    typed_values,
)
from api.console.context_fields.showing import Table, shown, table_of
from ntf.forms.kinds import Schema

__all__ = [
    "Field",
    "Schema",
    "Table",
    "default_values",
    "fields_of",
    "people_in",
    "read_amount",
    "read_context",
    "read_submitted",
    "shown",
    "table_of",
    "typed_values",
    "with_note",
]
