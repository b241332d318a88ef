"""Tools that choose rows know every argument that a model reads row by row."""

from rstyle.design import training
from rstyle.fits.per_row import PER_ROW


def test_the_table_has_all_that_a_model_passes_to_prepare(model, rows, monkeypatch):
    requests, request = [], training._Request

    def recorded(*fields):
        requests.append(request(*fields))
        return requests[-1]

    monkeypatch.setattr(training, "_Request", recorded)
    model.formula(rows)
    assert requests
    assert {name for each in requests for name in each.per_row} <= set(PER_ROW)
