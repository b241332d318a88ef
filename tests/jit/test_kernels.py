"""The compile cache."""

import errno
import importlib
import sys

import pytest
from numba.core import caching

SOURCE = """
from rstyle.jit.kernels import kernel

@kernel()
def doubled(x):
    return 2 * x
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it, with only the disk's cache behind it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "one_kernel.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("one_kernel")
    yield lambda: importlib.reload(module).doubled
    del sys.modules["one_kernel"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cache_that_was_cut_short_is_compiled_again(fresh_kernel, tmp_path, suffix, share):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert fresh_kernel()(2) == 4
    mended = fresh_kernel()
    assert mended(3) == 6
    assert sum(mended.stats.cache_hits.values()) == 1


def test_a_full_disk_leaves_a_kernel_uncached(fresh_kernel, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert fresh_kernel()(2) == 4
