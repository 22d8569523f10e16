"""Oracle's HR sample schema as CSV files. They are not ours to ship, so name their folder."""

import os
from pathlib import Path

import pytest

ORACLE = Path(os.environ.get("ORACLE_HR_DIR", ""))
needs_oracle_hr = pytest.mark.skipif(
    not (ORACLE / "employees.csv").exists(),
    reason="set ORACLE_HR_DIR to a folder with Oracle's HR sample as CSV",
)
