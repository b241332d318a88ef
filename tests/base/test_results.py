import inspect

import numpy as np
import pytest

from rstyle import lm, residuals, summary


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        (lambda fit: fit.residuals / 2, "residuals()"),
        (lambda fit: np.ones(214) - fit.fitted, "fitted()"),
        (lambda fit: np.mean(fit.residuals), "residuals()"),
        (lambda fit: fit.residuals.std(), "residuals()"),
        (lambda fit: fit.coef["Ca"], "coef()"),
        (lambda fit: summary(fit).coef["Ca"], "coef()"),
    ],
)
def test_a_method_used_as_rs_field_says_what_to_write(fgl, use, advice):
    with pytest.raises((TypeError, AttributeError)) as caught:
        use(lm("RI ~ Ca", fgl))
    assert f"Write .{advice}" in str(caught.value)


def test_such_a_method_is_still_a_method(fgl):
    fit = lm("RI ~ Ca", fgl)
    assert np.array_equal(fit.residuals(), residuals(fit))
    assert list(inspect.signature(fit.residuals).parameters) == ["type"]
    assert "pearson" in fit.residuals.__doc__
