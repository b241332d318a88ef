"""kmeans, dist, hclust and cutree, against R and against their definitions."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from rstyle import (
    as_dist,
    cutree,
    data,
    dist,
    fitted,
    hclust,
    kIC,
    kmeans,
    makeCluster,
    plot,
    predict,
    rnorm,
    runif,
    sample_int,
    set_seed,
    stopCluster,
    update,
)
from rstyle.solvers import pair_distances
from tests.recorded import answers

R = answers("unsupervised")
arrests = data("USArrests")
SETTINGS = ("kind", "n", "p", "k", "nstart", "algorithm")


def draw(kind, n, p):
    set_seed(n + p)
    if kind == "normal":
        return rnorm(n * p).reshape(p, n).T
    levels, unit = (4, 1) if kind == "grid" else (3, 10)
    return sample_int(levels, n * p, replace=True).reshape(p, n).T / unit


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("r", R["kmeans"], ids=lambda r: "-".join(str(r[key]) for key in SETTINGS))
def test_seeded_kmeans_is_rs(r, form):
    x = draw(r["kind"], r["n"], r["p"])
    set_seed(r["k"])
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = kmeans(form(x), r["k"], r["iter_max"], r["nstart"], r["algorithm"])
    assert fit.cluster @ np.arange(1, r["n"] + 1) ** 2 == r["checksum"]
    assert (fit.size.tolist(), fit.iter, fit.ifault) == (r["size"], r["iter"], r["ifault"])
    assert_allclose(fit.centers.loc[r["k"]], r["centre"], atol=1e-12)
    found = fit.totss, fit.tot_withinss, runif(1)[0]
    assert_allclose(found, [r["totss"], r["tot_withinss"], r["next_draw"]], rtol=1e-11)
    assert any("not converge" in str(each.message) for each in caught) == bool(r["ifault"])


def test_the_recorded_runs_end_in_every_way():
    assert {r["ifault"] for r in R["kmeans"]} == {0, 2, 4}


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1, 1e9), (1e-100, 0), (1e100, 0)])
def test_no_single_transfer_improves_hartigan_and_wongs_clusters(unit, origin):
    x = draw("normal", 2000, 3) * unit + origin
    fit = kmeans(x, 20, iter_max=50)
    rows, own, sizes = np.arange(2000), fit.cluster.to_numpy() - 1, fit.size.to_numpy()
    squares = cdist(x, fit.centers, "sqeuclidean")
    saving = squares[rows, own] * sizes[own] / (sizes[own] - 1)
    squares[rows, own] = np.inf
    assert np.all((squares * sizes / (sizes + 1)).min(axis=1) >= saving * (1 - 1e-5))
    assert_array_equal(predict(fit, x), fit.cluster)
    assert_allclose(np.square(x - fitted(fit)).to_numpy().sum(), fit.tot_withinss)


@pytest.mark.parametrize("outlier", [0, 1e4, 1e25, 1e100])
def test_single_precision_changes_none_of_lloyds_decisions(outlier):
    x = draw("grid", 1500, 3) + 1e-9 * draw("normal", 1500, 3)
    x[1, 0] += outlier
    centres = x[:7]
    for _ in range(3):
        labels = cdist(x, centres, "sqeuclidean").argmin(axis=1)
        centres = np.array([x[labels == each].mean(axis=0) for each in range(7)])
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(kmeans(x, x[:7], 3, algorithm="Lloyd").cluster, labels + 1)


def test_a_pool_gives_the_same_clusters():
    set_seed(1)
    here = kmeans(arrests, 6, nstart=4)
    cl = makeCluster(1)
    try:
        set_seed(1)
        assert_array_equal(kmeans(arrests, 6, nstart=4, cl=cl).cluster, here.cluster)
    finally:
        stopCluster(cl)


def test_given_centres_are_matched_by_name_and_draw_nothing():
    set_seed(1)
    fit, expected = kmeans("~ log(Assault) + Murder", 3, data=arrests), runif(1)
    set_seed(1)
    again = update(
        kmeans("~ log(Assault) + Murder", 3, data=arrests), centers=fit.centers.iloc[:, ::-1]
    )
    assert_array_equal(again.cluster, fit.cluster)
    assert runif(1) == expected


def test_each_distinct_row_may_have_a_cluster():
    assert kmeans([1.0, 2, 4], 3).tot_withinss == 0
    assert sorted(kmeans([0.0, -0.0, 1, 1, 1], 2, nstart=2).size) == [2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"centers": 4}, r"more cluster centres \(4\) than distinct rows \(3\)"),
        ({"centers": 9}, "than distinct rows"),
        ({"centers": 0}, "centers must be at least 1"),
        ({"centers": [1, 1]}, "not distinct"),
        ({"centers": [1, np.nan]}, "centers has missing"),
        ({"centers": [1, 99]}, "Cluster 2 is empty"),
        ({"centers": [[1, 2], [3, 4]]}, "column"),
        ({"centers": 2, "algorithm": "MacQueen"}, "algorithm must be one of"),
        ({}, "centers is missing"),
    ],
)
def test_kmeans_refuses(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kmeans([0.0, -0.0, 1, 1, 2], **arguments)


def test_lloyd_keeps_an_empty_cluster_and_says_so():
    with pytest.warns(UserWarning, match="Cluster 1 is empty"):
        fit = kmeans([0.0, 1, 5, 6], [-99, 0, 6], algorithm="Lloyd")
    assert (fit.size.tolist(), fit.totss, fit.tot_withinss) == ([0, 2, 2], 26, 1)
    assert predict(fit, [-99, 4]).tolist() == [2, 3]


def test_the_information_criteria():
    fit = kmeans(arrests, 3)
    assert_allclose(kIC(fit), fit.tot_withinss + 2 * 12 * 50 / 37)
    assert_allclose(kIC(fit, "B"), fit.tot_withinss + 12 * np.log(50))
    fit = kmeans(arrests, 20)
    assert_allclose(kIC(fit), fit.tot_withinss + 2 * 80 * 50)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_the_plot_puts_each_centre_among_its_rows(width):
    fit = kmeans(arrests.iloc[:, :width], 3)
    ax = plot(fit)
    means = pd.DataFrame(ax.collections[0].get_offsets()).groupby(fit.cluster.to_numpy()).mean()
    assert_allclose([text.get_position() for text in ax.texts], means)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", R["dist"])
def test_distances_are_rs(method, form):
    assert_allclose(dist(form(draw("grid", 7, 5) - 1), method, p=3), R["dist"][method])


def test_distances_print_as_in_r():
    printouts = dist(arrests[:4]), dist(arrests[:3], diag=True, upper=True)
    for ours, theirs in zip(printouts, R["dist_printed"], strict=True):
        assert repr(ours).splitlines() == [line.rstrip() for line in theirs.splitlines()]


def test_distances_go_to_a_table_and_back():
    d = dist(arrests)
    table = d.to_frame()
    assert_allclose(table, cdist(arrests, arrests))
    back = as_dist(table.where(np.tri(50, dtype=bool)))
    assert_array_equal(back, d)
    assert back.labels.equals(arrests.index)
    with pytest.raises(ValueError, match="different rows"):
        d + dist(arrests[::-1])


def test_too_many_distances_are_refused(monkeypatch):
    monkeypatch.setenv("RSTYLE_MAX_GB", "1")
    with pytest.raises(MemoryError, match=r"distances between 100,000 rows would take 40\.0 GB"):
        dist(np.zeros(100_000))


@pytest.mark.parametrize("method", R["hclust"]["normal"])
@pytest.mark.parametrize(
    ("kind", "n", "p"), [("normal", 14, 3), ("grid", 24, 2), ("tenths", 24, 3), ("members", 10, 3)]
)
def test_trees_are_rs(kind, n, p, method):
    if kind == "members":
        tree = hclust(dist(draw("grid", n, p)) ** 2, method, members=range(1, 11))
    else:
        tree = hclust(dist(draw(kind, n, p)), method)
    r = R["hclust"][kind][method]
    assert tree.merge.tolist() == r["merge"]
    assert_allclose(tree.height, r["height"], atol=1e-12)
    assert list(tree.order + 1) == r["order"]
    assert cutree(tree, [2, 5]).to_numpy().tolist() == r["cuts"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("single",) * 2, ("complete",) * 2, ("mcquitty", "weighted"), ("ward.D2", "ward")],
)
def test_without_ties_trees_are_scipys(ours, theirs):
    d = dist(draw("normal", 400, 4))
    tree, linkage = hclust(d, ours), hierarchy.linkage(d.values, theirs)
    assert_allclose(tree.height, linkage[:, 2])
    assert_array_equal(
        cutree(tree, 7), pd.factorize(hierarchy.fcluster(linkage, 7, "maxclust"))[0] + 1
    )


def test_cuts_by_height_are_rs():
    cuts = cutree(hclust(dist(draw("grid", 24, 2))), h=[0, 1, 2.5, 9])
    assert cuts.to_numpy().tolist() == R["cut_heights"]
    assert list(cuts) == [0, 1, 2.5, 9]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hclust(arrests), r"Pass dist\(x\)"),
        (lambda: hclust(dist(arrests[:1])), "at least 2 rows"),
        (lambda: hclust(dist(arrests) * np.nan), "missing or infinite"),
        (lambda: hclust(dist(arrests), members=[1, 2]), "50 sizes"),
        (lambda: as_dist(arrests), "square"),
        (lambda: kmeans(dist(arrests), 2), "rows of data, not a Dist"),
        (lambda: dist([0.001, 0.003], "minkowski", p=200), "overflow or vanish"),
        (lambda: dist([0, 1000], "minkowski", p=200), "overflow or vanish"),
        (lambda: cutree(hclust(dist(arrests))), "Pass k"),
        (lambda: cutree(hclust(dist(arrests)), 51), "at most 50"),
        (lambda: cutree(hclust(dist(arrests), "centroid"), h=20), "only by k"),
    ],
)
def test_trees_refuse(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_dendrogram_has_each_label_in_order_and_each_height():
    tree = hclust(dist(arrests))
    ax = plot(tree)
    leaves = sorted(ax.texts, key=lambda text: text.get_position()[0])
    assert [text.get_text().strip() for text in leaves] == list(tree.labels[tree.order])
    assert_allclose([bracket[1, 1] for bracket in ax.collections[0].get_segments()], tree.height)
    assert {text.get_position()[1] for text in plot(tree, hang=-1).texts} == {0}


def test_a_chain_deeper_than_pythons_stack_is_cut_and_drawn():
    tree = hclust(dist(np.arange(1500.0) ** 2), "single")
    assert cutree(tree, 2).tolist() == [1] * 1499 + [2]
    assert len(plot(tree).collections[0].get_segments()) == 1499


def test_as_dist_matches_columns_to_rows_by_label():
    square = pd.DataFrame([[0, 1, 2], [1, 0, 3], [2, 3, 0]], list("abc"), list("abc"))
    assert_array_equal(as_dist(square[["c", "a", "b"]]).values, [1, 2, 3])


def test_the_data_may_follow_a_formula():
    set_seed(1)
    expected = kmeans(arrests[["Murder", "Rape"]], 3).cluster
    for args, named in [((3,), {}), ((), {"centers": 3})]:
        set_seed(1)
        assert_array_equal(kmeans("~ Murder + Rape", arrests, *args, **named).cluster, expected)
    found = dist("~ Murder + Rape", arrests, "manhattan")
    assert_array_equal(found.values, dist(arrests[["Murder", "Rape"]], "manhattan").values)


@pytest.mark.parametrize("method", pair_distances.METRICS)
def test_sparse_rows_have_the_distances_of_dense_ones(method, monkeypatch):
    monkeypatch.setattr(pair_distances, "SPARSE_FROM_CELLS", 0)
    rng = np.random.default_rng(1)
    x = sparse.csc_array(rng.normal(size=(150, 60)).round(1) * (rng.random((150, 60)) < 0.04))
    x.data[::9] = 0  # Stored zeros, and some empty rows.
    stored = x.nnz
    assert_allclose(dist(x, method, p=3).values, dist(x.toarray(), method, p=3).values, 1e-14)
    assert x.nnz == stored
