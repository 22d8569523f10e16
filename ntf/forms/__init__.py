"""A request type's JSON Schema as the fields of a form, and back. Nothing here does I/O."""

from ntf.forms.fields import Choice, FormField, read_form, write_form
from ntf.forms.keys import field_key, key_from
from ntf.forms.kinds import KINDS, Kind

__all__ = [
    "KINDS",
    "Choice",
    "FormField",
    "Kind",
    "field_key",
    "key_from",
    "read_form",
    "write_form",
]
