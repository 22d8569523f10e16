"""Reading the YAML that chains and notice types are written in."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from ntf.errors import Invalid, TooLarge

MAX_BYTES = 1024 * 1024
_MAX_VALUES = 200_000


class _Decimal(float):
    """A number that is still as it was typed where text is wanted: release 1.10 is not 1.1."""

    typed: str

    def __str__(self) -> str:
        return self.typed


class _Loader(yaml.SafeLoader):
    _values = 0

    def construct_document(self, node: yaml.Node) -> Any:
        """Counts first: a few lines of aliases to aliases stand for billions of values."""
        waiting = [node]
        while waiting:
            inside = waiting.pop().value
            if isinstance(inside, list):
                self._values += len(inside)
                for item in inside:
                    waiting += item if isinstance(item, tuple) else [item]
            if self._values > _MAX_VALUES:
                raise TooLarge(
                    f"{self.name} is over the limit of {_MAX_VALUES:,} values, counting all that "
                    "its aliases stand for."
                )
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """A repeated key would silently replace the first, such as a step's condition."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                problem = f"the key {key.value!r} appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        """YAML 1.1 reads the id 007 as octal and the time 10:30 as 630. Both are text here."""
        return int(node.value) if re.fullmatch(r"-?(0|[1-9]\d*)", node.value) else node.value

    def construct_yaml_float(self, node: yaml.ScalarNode) -> float:
        number = _Decimal(super().construct_yaml_float(node))
        number.typed = node.value
        return number

    def construct_yaml_bool(self, node: yaml.ScalarNode) -> Any:
        """YAML 1.1 reads the locale `no` and the label Yes as booleans. A switch takes the word."""
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_yaml_float)
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_yaml_bool)
# A date stays text, as in JSON: an example or a context holds no other kind.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> list[Any]:
    """Every document in the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"{path} is over the limit of 1 MiB.")
        with path.open("rb") as file:
            documents = [found for found in yaml.load_all(file, _Loader) if found is not None]
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not valid YAML: {error}{_pasted_space(path)}") from None
    if not documents:
        raise Invalid(f"{path} is empty.")
    return documents


def _pasted_space(path: Path) -> str:
    """YAML takes a no-break space for a letter, and blames a later line that looks right."""
    lines = path.read_bytes().splitlines() if path.is_file() else []  # A pipe is read only once.
    for number, line in enumerate(lines, 1):
        if re.match(rb"[ -]*(\w+:)?\xc2\xa0", line):
            return f"\nLine {number} has a no-break space, as copied web pages do. Retype it."
    return ""
