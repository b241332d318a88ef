"""boot and boot_ci, against R's boot package."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import boot, boot_ci, coef, lm, makeCluster, plot, rnorm, runif, set_seed, summary
from rstyle.tools.bootstrap import resamples
from tests.recorded import answers

R = answers("resampling")
FIELDS = ("normal", "basic", "student", "percent", "bca")


def mean_and_variance(d, i):
    y = d.y.to_numpy()[i]
    return y.mean(), y.var(ddof=1) / len(i)


def mean(y, i):
    return y[i].mean()


def simulate(y, spread):
    return rnorm(len(y), 0, spread)


BOOTS = {
    "plain": lambda d, y: boot(d, mean_and_variance, 999),
    "few": lambda d, y: boot(d, mean_and_variance, 60),
    "strata": lambda d, y: boot(d, mean_and_variance, 250, strata="lone"),
    "log": lambda d, y: boot(d, mean_and_variance, 250),
    "median": lambda d, y: boot(list(y), lambda y, i, p: np.quantile(y[i], p), 250, p=0.5),
    "holed": lambda d, y: boot(y, lambda y, i: np.nan if i[0] > 37 else y[i].mean(), 250),
    "frequencies": lambda d, y: boot(y, lambda y, f: y @ f, 250, stype="f"),
    "weights": lambda d, y: boot(y, lambda y, w: (y @ w) ** 2, 250, stype="w"),
    "parametric": lambda d, y: boot(
        y, lambda y: y.std(ddof=1), 250, sim="parametric", ran_gen=simulate, mle=y.std(ddof=1)
    ),
}


def words(lines, after):
    """The lines from the one that begins with `after`, whatever their spacing."""
    lines = ["".join(line.split()) for line in lines if line.strip()]
    return lines[next(at for at, line in enumerate(lines) if line.startswith(after)) :]


@pytest.mark.filterwarnings("ignore:The .* interval ends at the most extreme")
@pytest.mark.parametrize("name", BOOTS)
def test_replicates_intervals_and_printouts_are_rs(d, name):
    expected = R["boots"][name]
    set_seed(1)
    b = BOOTS[name](d, d.y.to_numpy())
    assert runif(1)[0] == pytest.approx(expected["after"])
    assert_allclose(b.t0, expected["t0"], 1e-10)
    assert_allclose(b.t[:3], np.array(expected["t"], dtype=float), 1e-10)
    assert_allclose(summary(b).std_error, expected["sd"] or np.nanstd(b.t, ddof=1), 1e-10)
    scale = {"h": math.log, "hdot": lambda t: 1 / t, "hinv": np.exp} if name == "log" else {}
    ci = boot_ci(b, [0.9, 0.95], index=[0, 1] if "student" in expected["ci"] else None, **scale)
    assert [field for field in FIELDS if getattr(ci, field) is not None] == list(expected["ci"])
    for field, table in expected["ci"].items():
        assert_allclose(getattr(ci, field), table, 1e-8, err_msg=field)
    ours = [line for line in f"{b}\n{ci}".splitlines() if not line.startswith(("These", "("))]
    assert ours[0] == expected["printout"][1]
    assert expected["ci_printout"][1] in ours
    table = words(expected["printout"], "Bootstrap")
    assert words(ours, "Bootstrap")[: len(table)] == table
    assert words(ours, "Intervals") == words(expected["ci_printout"], "Intervals")


def test_bca_uses_the_jackknife_when_replicates_are_fewer_than_rows(d):
    set_seed(1)
    ci = boot_ci(boot(d, mean_and_variance, 30), 0.5, "bca")
    assert_allclose(ci.bca, R["jackknifed"]["bca"], 1e-8)


def test_a_long_jackknife_runs_only_on_request():
    set_seed(1)
    b = boot(rnorm(1001), mean, 50)
    with pytest.warns(UserWarning, match="each of the 1,001 rows"):
        assert boot_ci(b, 0.5).bca is None
    assert boot_ci(b, 0.5, "bca").bca.lower[0] < b.t0[0]


def test_weights_sum_to_one_in_each_stratum(d):
    b = boot(d, lambda d, w: d.assign(w=w).groupby("g").w.sum(), 5, stype="w", strata=d.g)
    assert_allclose(b.t, 1)


def test_draws_do_not_depend_on_the_size_of_their_blocks(d, monkeypatch):
    monkeypatch.setattr(resamples, "DRAWS_AT_ONCE", 1000)
    set_seed(1)
    assert_allclose(BOOTS["strata"](d, None).t[:3], R["boots"]["strata"]["t"], 1e-10)


def test_a_random_statistic_gives_the_same_on_any_workers(d, monkeypatch):
    power = 2

    def run(**how):
        set_seed(3)
        noisy = lambda d, i, by: coef(lm("y ~ I(x^power)", d.iloc[i])) + by * runif(1)  # noqa: E731
        return boot(d, noisy, 6, power, **how).t

    threads = run()
    with makeCluster(2) as cl:
        assert_array_equal(run(cl=cl), threads)
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    assert_array_equal(run(), threads)


def test_a_resample_without_the_baseline_level_is_missing_as_a_whole(d):
    d["f"] = np.where(d.index == 0, "a", np.where(d.two, "b", "c"))
    set_seed(1)
    with pytest.warns(UserWarning, match="of 20 replicates .* lacks 'fb'.* strata="):
        b = boot(d, lambda d, i: coef(lm("y ~ f", d, subset=i)), 20)
    set_seed(1)
    has_level = boot(d, lambda d, i: 0 in i, 20).t[:, 0] == 1
    assert_array_equal(np.isfinite(b.t), np.tile(has_level[:, None], 3))
    assert f"({sum(~has_level)} replicates of 20 had missing values)" in repr(b)
    assert np.isfinite(boot(d, lambda d, i: coef(lm("y ~ f", d.iloc[i])), 9, strata="f").t).all()


def test_values_are_matched_by_name_and_never_by_a_changed_length(d):
    set_seed(1)
    shuffled = boot(d, lambda d, i: d.g.iloc[i].value_counts(), 20)
    set_seed(1)
    fixed = boot(d, lambda d, i: [sum(d.g.iloc[i] == g) for g in shuffled.t0.index], 20)
    assert_array_equal(shuffled.t, fixed.t)
    with pytest.raises(ValueError, match=r"every replicate.* values, not 41"):
        boot(d, lambda d, i: np.unique(i), 5)


def test_functions_may_assign_to_their_data(d):
    def generate(d, mle):
        d["y"] = rnorm(len(d), mle)
        return d

    def statistic(d, i):
        d["y"] = d.y.to_numpy()[i]
        return d.y.mean()

    before = d.copy()
    set_seed(1)
    b = boot(d, lambda d: d.y.mean(), 5, sim="parametric", ran_gen=generate, mle=2)
    set_seed(1)
    assert_allclose(b.t[:, 0], rnorm(5 * 41, 2).reshape(5, -1).mean(axis=1))
    set_seed(1)
    assert_allclose(boot(d, statistic, 60).t[:3, 0], np.array(R["boots"]["few"]["t"])[:, 0])
    pd.testing.assert_frame_equal(d, before)


def test_a_slope_is_not_taken_for_the_variance_of_the_intercept(d):
    set_seed(1)
    b = boot(d, lambda d, i: dict(zip("ab", np.polyfit(d.x[i], d.y[i], 1), strict=True)), 99)
    ci, table = boot_ci(b, 0.5), summary(b).loc["a"]
    assert ci.student is None
    assert ci.normal.upper[0] == pytest.approx(table @ [1, -1, 0.6744897501960817])
    by_name, given = boot_ci(b, 0.5, index="b"), boot_ci(b, 0.5, t0=b.t0["b"], t=b.t[:, 1])
    assert_array_equal(by_name.bca, given.bca)
    bars, points = plot(b, index="b")
    assert bars.get_title() == "Histogram of b"
    assert_array_equal(points.lines[0].get_ydata(), b.t[:, 1])


def test_a_second_value_is_a_variance_only_if_index_says_so(d):
    set_seed(1)
    b = boot(d, mean_and_variance, 99)
    assert boot_ci(b, 0.5).student is None
    assert "first value (see index=)" in str(boot_ci(b, 0.5))
    with pytest.raises(ValueError, match=r"index=\[value, variance\]"):
        boot_ci(b, 0.5, "stud")


def test_shuffled_labels_cannot_be_mistaken_for_positions(d):
    shuffled = d.sort_values("y")
    for given in (shuffled, shuffled.y):
        with pytest.raises(ValueError, match="reset_index"):
            boot(given, lambda d, i: 0, 5)
    assert boot(shuffled[:9], lambda d, i: d.y.iloc[i].max(), 5).t0[0] == shuffled.y.iloc[8]


def test_a_decreasing_transformation_leaves_bca_as_it_was(d):
    set_seed(1)
    b = boot(d.y.to_numpy(), mean, 200)
    turned = boot_ci(b, 0.8, "bca", h=np.negative, hdot=lambda t: -1, hinv=np.negative)
    assert_allclose(turned.bca[["lower", "upper"]], boot_ci(b, 0.8).bca[["lower", "upper"]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y: boot(y, mean, 0), "R must"),
        (lambda y: boot(y[:0], mean, 5), "at least one row"),
        (lambda y: boot(y, "mean", 5), "must be a function"),
        (lambda y: boot(y, lambda y, i: None, 5), "must return numbers"),
        (lambda y: boot(y, lambda y, i: lm(y, y), 5), "not a LmFit"),
        (lambda y: boot(y, mean, 5, strata=[1, 2]), "each of the 41 rows"),
        (lambda y: boot(y, mean, 5, sim="parametric"), "ran_gen"),
        (lambda y: boot(y, mean, 5, ran_gen=simulate), "go with sim"),
        (lambda y: boot(y, mean, 5, ncpus=2), "makeCluster"),
        (lambda y: boot(y, mean, 1e12), "smaller R"),
        (lambda y: boot(pd.DataFrame({"y": y}), lambda d, i: d[i], 5), r"d\.iloc\[i\]"),
        (lambda y: boot_ci(boot(y, lambda y, i: y.mean(), 5)), "second argument"),
        (lambda y: boot_ci(boot(y, mean, 5), type="stud"), "needs variances"),
        (lambda y: boot_ci(boot(y, mean, 5), index=1), "counted from 0"),
        (lambda y: boot_ci(boot(y, mean, 5), conf=95), "conf"),
        (lambda y: boot_ci(boot(y, mean, 5), t0=1, t=[1, 2]), "for 5 replicates"),
        (lambda y: boot_ci(boot(y, lambda y, i: y[i].min(), 60), type="bca"), "one side"),
    ],
)
def test_bad_input_is_refused_with_its_cause(d, call, message):
    set_seed(1)
    with pytest.raises(Exception, match=message):
        call(d.y.to_numpy())


def test_a_resample_of_only_the_first_two_rows_is_no_mask():
    rows = pd.DataFrame({"y": [1.0, 2, 4]})
    set_seed(1)
    fits = boot(rows, lambda d, i: coef(lm("y ~ 1", d, subset=i)), 50)
    set_seed(1)
    means = boot(rows, lambda d, i: d.y.iloc[i].mean(), 50)
    assert means.t.min() < 2
    assert_allclose(fits.t, means.t)
