"""An install with nowhere to keep compiled code."""

import subprocess
import sys

# Permissions do not bind root, so this takes away numba's ways of finding a folder instead.
WITHOUT_A_CACHE = """
from numba.core import caching

def refuse(self):
    raise PermissionError("read-only")

caching._CacheLocator.ensure_cache_path = refuse
from rstyle import *
set_seed(1)
print(*sample_int(214, 5))
"""


def test_a_read_only_install_works_uncached():
    done = subprocess.run([sys.executable, "-c", WITHOUT_A_CACHE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "67 166 128 161 42\n"), done.stderr
