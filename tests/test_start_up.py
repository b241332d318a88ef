import gc

import pytest

import rstyle


@pytest.mark.parametrize("setting", [gc.enable, gc.disable, gc.freeze])
def test_loading_a_name_leaves_the_collector_as_it_was(setting):
    setting()
    try:
        before = gc.isenabled(), gc.get_freeze_count() > 0
        assert rstyle.__getattr__("gamlr").__name__ == "gamlr"
        assert (gc.isenabled(), gc.get_freeze_count() > 0) == before
    finally:
        gc.unfreeze()
        gc.enable()
