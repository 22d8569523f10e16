"""The names by which generated clients call each route. Run it to record those of new routes."""

from pathlib import Path
from unittest.mock import MagicMock

from api.app import create_app

RECORD = Path(__file__).with_suffix(".txt")


def names_in(document):
    """By route: its tag, which becomes a package or a class, and its id."""
    return {
        f"{method.upper()} {path}": f"{operation['tags'][0]}/{operation['operationId']}"
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }


def recorded():
    return dict(line.split(" = ") for line in RECORD.read_text().splitlines())


if __name__ == "__main__":
    names = names_in(create_app(MagicMock()).openapi()) | recorded()
    routes = sorted(names, key=lambda route: route.split()[::-1])
    RECORD.write_text("".join(f"{route} = {names[route]}\n" for route in routes))
