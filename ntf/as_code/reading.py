"""Reading a folder. YAML that would be passed over is refused, since it may be misspelt."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ntf.as_code.documents import FILES, FOLDERS, Folder, TypeFile, naming
from ntf.errors import Invalid
from ntf.formats.yaml_files import read_yaml
from ntf.values import suggest

_YAML = re.compile(r"\.ya?ml(\.txt)?$", re.IGNORECASE)  # Notepad adds the .txt.
_LAYOUT = ", ".join([*(f"{name}.yaml" for name in FILES), *(f"{name}/" for name in FOLDERS)])


def read_folder(root: Path) -> Folder:
    if not root.is_dir():
        raise Invalid(f"{root} is not a folder." if root.exists() else f"There is no {root}.")
    folder = Folder(root)
    _refuse_other_endings(root)
    for name, path in yaml_files(root):
        if name in folder.paths:
            raise Invalid(f"{folder.paths[name]} and {path} are both {name}. Keep one.")
        folder.paths[name], folder.contents[name] = path, _read(name, path)
    if not folder.contents:
        raise Invalid(f"{root} holds no YAML file. A folder holds any of: {_LAYOUT}")
    return folder


def yaml_files(root: Path, inside: str = "") -> Iterator[tuple[str, Path]]:
    """Each with its name. A file or folder that begins with `.` or `_` is the user's own."""
    try:
        paths = sorted(path for path in root.iterdir() if path.name[0] not in "._")
    except OSError as error:
        raise Invalid(f"{root} cannot be read: {error.strerror}.") from None
    for path in paths:
        if path.is_dir():
            yield from yaml_files(path, f"{inside}{path.name.lower()}/")
        elif _YAML.search(path.name):
            yield inside + _YAML.sub("", path.name).lower(), path


def _refuse_other_endings(root: Path) -> None:
    """Such as `settings.json` or `leave.ymal`, but not an editor's `leave.yaml~`."""
    for pattern in [*(f"{name}.*" for name in FILES), *(f"{name}/[!._]*" for name in FOLDERS)]:
        for path in root.glob(pattern):
            meant = get_close_matches(path.suffix.lower(), [".yaml", ".json"], cutoff=0.7)
            if meant and not _YAML.search(path.name.rstrip("~")):
                raise Invalid(f"{path} is not read, since its name does not end in .yaml.")


def _read(name: str, path: Path) -> Any:
    inside, _, key = name.rpartition("/")
    kind = FOLDERS.get(inside) if inside else FILES.get(key)
    if kind is None:
        hint = suggest(inside, FOLDERS) if inside else suggest(key, FILES)
        raise Invalid(
            f"{path} is no part of a configuration{hint or '.'} A folder holds any of: {_LAYOUT} "
            "and, for files of your own, names that begin with _ or a dot."
        )
    document, *more = read_yaml(path)
    with naming(path):
        if more:
            raise Invalid("has more than one document; give each request type a file of its own")
        try:
            content = kind.validate_python(document)
        except ValidationError as error:
            raise Invalid.from_pydantic(error.errors()) from None
        if isinstance(content, TypeFile) and content.key != key:
            raise Invalid.field("key", f"is {content.key!r}, but the file is named {key!r}")
    return content
