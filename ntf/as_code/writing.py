"""Writing a folder. Each file begins with a mark, by which a later export knows its own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ntf.as_code.documents import Documents
from ntf.as_code.reading import yaml_files
from ntf.as_code.schemas import json_schemas
from ntf.errors import Conflict, Invalid, NtfError
from ntf.formats.yaml_files import read_yaml
from ntf.formats.yaml_text import as_yaml

SCHEMAS = ".schemas"


@dataclass
class Written:
    removed: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)  # The user's, which the tenant knows nothing of.


def write_folder(root: Path, documents: Documents, *, overwrite: bool = False) -> Written:
    """Writes nothing if a file of the user's is in the way."""
    texts = {root / f"{name}.yaml": _text(name, value) for name, value in documents.items()}
    written = Written()
    in_the_way: list[Path] = []
    replaced: list[Path] = []
    with _naming_the_file(root):
        for name, path in yaml_files(root) if root.exists() else ():
            if name not in documents:
                (written.removed if _is_ours(path, name) else written.kept).append(path)
            elif _says(path, documents[name]):
                texts.pop(root / f"{name}.yaml", None)  # So it keeps any comments.
            else:
                (replaced if _is_ours(path, name) else in_the_way).append(path)
        if not overwrite:
            _refuse_to_replace(in_the_way)
        write_schemas(root, overwrite=overwrite)
        _save(texts, removing=[*written.removed, *replaced, *in_the_way])
    return written


def write_schemas(root: Path, *, overwrite: bool = False) -> None:
    texts = {
        root / SCHEMAS / f"{name}.json": json.dumps({"$comment": _mark(name), **schema}, indent=2)
        for name, schema in json_schemas().items()
    }
    with _naming_the_file(root):
        present = [path for path in texts if path.exists()]
        if not overwrite:
            _refuse_to_replace([path for path in present if not _is_ours(path, path.stem)])
        _save({path: f"{text}\n" for path, text in texts.items()}, removing=present)


def _refuse_to_replace(paths: list[Path]) -> None:
    if paths:
        raise Conflict(
            "Nothing was written, since it would replace files that no export made: "
            f"{', '.join(map(str, paths))}. Move them, or export with --overwrite."
        )


def _save(texts: dict[Path, str], removing: list[Path]) -> None:
    """Removing first means that a link is replaced, and never written through."""
    for folder in {path.parent for path in texts}:
        folder.mkdir(parents=True, exist_ok=True)
    for path in removing:
        path.unlink()
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def _naming_the_file(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"{error.filename or root} cannot be written: {error.strerror}.") from None


def _mark(name: str) -> str:
    """It has the name, so that a copy which someone began a new file from is theirs."""
    return f"Written by `ntf export` as {name}, which the next export replaces."


def _text(name: str, value: object) -> str:
    schema = f"{'../' * name.count('/')}{SCHEMAS}/{name.partition('/')[0]}.json"
    return f"# yaml-language-server: $schema={schema}\n# {_mark(name)}\n{as_yaml(value)}"


def _is_ours(path: Path, name: str) -> bool:
    return not path.is_symlink() and _mark(name).encode() in path.read_bytes()


def _says(path: Path, value: object) -> bool:
    try:
        # As JSON, since order matters in a form, and true is not 1.
        return json.dumps(read_yaml(path), default=repr) == json.dumps([value])
    except NtfError:
        return False
