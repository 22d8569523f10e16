import re
import resource
import sys
from pathlib import Path

import pytest

needs_memory_cap = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux can cap another process's memory"
)


def cap_memory(pid, spare_bytes):
    """Lets a process take that much more than it has now."""
    used = int(re.search(r"VmData:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    resource.prlimit(pid, resource.RLIMIT_DATA, (used + spare_bytes, used + spare_bytes))
