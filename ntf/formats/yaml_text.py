"""Writing YAML that people edit, and that any reader takes for the same values."""

import re
import sys
from typing import Any

import yaml

# A reader turns these into plain line breaks, or drops them, unless they are escaped.
_FRAGILE = re.compile("[\r\x85\u2028\u2029\ufeff]")
# PyYAML quotes what it would misread itself. An editor would also misread 089, 1e3 and 0o7.
_NUMERAL = re.compile(r"[-+.]*[0-9]\S*")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        quoted = _FRAGILE.search(data) or _NUMERAL.fullmatch(data)
        style = '"' if quoted else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_float(self, data: float) -> yaml.ScalarNode:
        whole = data.is_integer() and abs(data) < 2**53
        return self.represent_int(int(data)) if whole else super().represent_float(data)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(float, _Dumper.represent_float)


def as_yaml(value: Any) -> str:
    """Keys stay in their order, which is the order of a form's fields."""
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize)
