"""ISLR's unsupervised labs, ported line by line from tests/reference/islr_unsupervised.R."""

import numpy as np
from numpy.testing import assert_allclose

from rstyle import (
    as_dist,
    biplot,
    cutree,
    data,
    dist,
    hclust,
    kmeans,
    par,
    plot,
    prcomp,
    rnorm,
    scale,
    set_seed,
)
from tests.recorded import answers

R = answers("islr_unsupervised")


def test_principal_components():
    USArrests = data("USArrests")
    pr_out = prcomp(USArrests, scale=True)
    assert_allclose(pr_out.center, R["center"])
    assert_allclose(pr_out.scale, R["scale"])
    signs = np.sign(pr_out.rotation.iloc[0] * R["rotation"][0])
    assert_allclose(pr_out.rotation * signs, R["rotation"])
    assert_allclose(pr_out.x * signs, R["x"])
    drawn = {text.get_text(): text.get_position() for text in biplot(pr_out, scale=0).texts}
    assert_allclose(drawn["California"], [2.4986128, 1.5274267])  # As the book draws it.
    pr_var = pr_out.sdev**2
    pve = pr_var / sum(pr_var)
    assert_allclose(pve, R["pve"])
    plot(pve, xlab="Principal Component", ylim=(0, 1), type="b")
    plot(np.cumsum(pve), xlab="Principal Component", ylim=(0, 1), type="b")


def test_clustering():
    set_seed(2)
    x = rnorm(50 * 2).reshape(-1, 2, order="F")
    x[:25, 0] = x[:25, 0] + 3
    x[:25, 1] = x[:25, 1] - 4
    km_out = kmeans(x, 2, nstart=20)
    assert km_out.cluster.tolist() == R["two"]
    plot(x, col=km_out.cluster + 1, main="K = 2", xlab="", ylab="", pch=20, cex=2)
    set_seed(4)
    km_out = kmeans(x, 3, nstart=20)
    for field in ("cluster", "centers", "totss", "withinss", "tot.withinss", "betweenss", "size"):
        assert_allclose(getattr(km_out, field.replace(".", "_")), R["three"][field])
    assert "with 3 clusters of sizes 17, 23, 10" in repr(km_out)
    assert "(between_SS / total_SS =  79.3 %)" in repr(km_out)
    set_seed(4)
    assert_allclose(kmeans(x, 3, nstart=1).tot_withinss, R["once"])
    assert_allclose(kmeans(x, 3, nstart=20).tot_withinss, R["often"])

    hc_complete = hclust(dist(x), method="complete")
    hc_average = hclust(dist(x), method="average")
    hc_single = hclust(dist(x), method="single")
    par(mfrow=(1, 3))
    for tree in (hc_complete, hc_average, hc_single):
        plot(tree, main=f"{tree.method} linkage", xlab="", sub="", cex=0.9)
        assert cutree(tree, 2).tolist() == R[tree.method]
    par(mfrow=(1, 1))
    assert cutree(hc_single, 4).tolist() == R["single_four"]
    xsc = scale(x)
    assert list(hclust(dist(xsc), method="complete").order + 1) == R["scaled"]
    x = rnorm(30 * 3).reshape(-1, 3, order="F")
    dd = as_dist(1 - np.corrcoef(x))
    assert list(hclust(dd, method="complete").order + 1) == R["correlation"]
