"""Reading the chains in a YAML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ntf.approvals.chains import Chain
from ntf.approvals.setup.versions import Definition
from ntf.errors import Invalid
from ntf.formats.yaml_files import read_yaml


def definition_in(document: Any) -> Definition:
    """A document is a chain, or a request type that holds one."""
    if isinstance(document, dict) and "chain" in document:
        return Definition.parse(document)
    chain = Chain.parse(document)
    if chain.request_type is None:
        raise Invalid.field("request_type", "is required")
    return Definition(key=chain.request_type, chain=chain)


def read_definitions(
    file: Path, parse: Callable[[Any], Definition] = definition_in
) -> list[Definition]:
    definitions: dict[str, Definition] = {}
    for document in read_yaml(file):
        try:
            definition = parse(document)
        except Invalid as error:
            raise Invalid(f"{file}: {error.message}") from None
        if definitions.setdefault(definition.key, definition) is not definition:
            raise Invalid(f"{file}: request_type: {definition.key} appears twice")
    return list(definitions.values())
