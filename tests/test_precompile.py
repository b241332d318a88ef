"""`python -m rstyle --compile` must leave no kernel out."""

import subprocess
import sys

import pytest

# In a process of its own, where no other test has run a kernel.
UNREACHED = """
import importlib
from pkgutil import walk_packages
from numba.extending import is_jitted
import rstyle
from rstyle import precompile

for calls in precompile.CALLS:
    precompile.run_quietly(None, calls)
modules = [importlib.import_module(m.name) for m in walk_packages(rstyle.__path__, "rstyle.")]
kernels = {value for module in modules for value in vars(module).values() if is_jitted(value)}
assert len(kernels) > 20

def with_callees(kernel):
    named = map(kernel.py_func.__globals__.get, kernel.py_func.__code__.co_names)
    callees = (value for value in named if is_jitted(value) and value is not kernel)
    return {kernel}.union(*map(with_callees, callees))

for kernel in kernels.difference(*(with_callees(k) for k in kernels if k.signatures)):
    print(f"{kernel.__module__}.{kernel.__name__}")
"""


@pytest.mark.timeout(600)  # With an empty cache, it compiles them all.
def test_every_kernel_is_reached():
    done = subprocess.run([sys.executable, "-c", UNREACHED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not done.stdout, f"Add to rstyle/precompile.py a call that runs:\n{done.stdout}"
