from pathlib import Path

import pytest

from ntf.access.permissions import Caller
from ntf.as_code.applying import apply_folder
from ntf.as_code.exporting import export
from ntf.as_code.reading import read_folder
from ntf.as_code.writing import write_folder
from ntf.formats.yaml_text import as_yaml
from tests.support.org import Org


class Repository:
    """A tenant, and folders to apply to it."""

    def __init__(self, org, root):
        self.org, self.root, self.operator = org, root, Caller.operator(org.tenant)
        self.folders = 0

    def folder(self, files):
        """By name: YAML as text, or values."""
        self.folders += 1
        root = self.root / f"{self.org.tenant}-{self.folders}"
        for name, content in files.items():
            path = root / f"{name}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else as_yaml(content), "utf-8")
        return root

    async def apply(self, files, *, check=False, now=None):
        folder = read_folder(files if isinstance(files, Path) else self.folder(files))
        async with self.org.tx(now) as tx:
            return await apply_folder(tx, self.operator, folder, check=check)

    async def documents(self):
        async with self.org.tx() as tx:
            return await export(tx, self.operator)

    async def export(self):
        write_folder(root := self.folder({}), await self.documents())
        return root

    async def another(self):
        return Repository(await Org.create(self.org.runtime, self.org.app), self.root)


@pytest.fixture
def repo(idle_org, tmp_path):
    return Repository(idle_org, tmp_path)
