# %% [markdown]
# # Discriminants: straight and curved boundaries
#
# Logistic regression models the class given the inputs. Discriminant analysis turns that round: it
# fits a normal cloud to each class, and asks which cloud a new point more likely came from. `lda`
# gives the clouds one shape, and `qda` lets each have its own.
#
# We draw two classes whose clouds differ in size and lean in different directions.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *


def cloud(label, n, mean, covariance):
    noise = rnorm(2 * n).reshape(n, 2)
    points = mean + noise @ np.linalg.cholesky(covariance).T
    return pd.DataFrame(points, columns=["x1", "x2"]).assign(y=label)


def draw(n):
    a = cloud("a", n, [0, 0], [[1, 0.7], [0.7, 1]])
    b = cloud("b", n, [0.8, -0.2], [[0.3, -0.15], [-0.15, 0.3]])
    return pd.concat([a, b], ignore_index=True).astype({"y": "category"})  # R: rbind(a, b)


set_seed(1)
train, test = draw(100), draw(5000)
fits = {
    "logistic": glm("y ~ x1 + x2", data=train, family=binomial),
    "lda": lda("y ~ x1 + x2", data=train),  # R: lda(y ~ x1 + x2, data=train)
    "qda": qda("y ~ x1 + x2", data=train),
}
par(mfrow=(1, 3))
for name, fit in fits.items():
    decision_regions(fit, train, main=name)
par(mfrow=(1, 1))

guesses = {
    "logistic": np.where(predict(fits["logistic"], test, type="response") > 0.5, "b", "a"),
    "lda": predict(fits["lda"], test).class_,  # R: predict(fit, test)$class
    "qda": predict(fits["qda"], test).class_,
}
for name, guess in guesses.items():
    print(f"{name:>8}: {np.mean(guess != test.y):.1%} of new points misclassified")

# %% [markdown]
# Logistic regression and `lda` both draw a line, and nearly the same one. `qda` can bend, and here
# that pays. It has a covariance matrix per class to estimate, so it needs more rows.
#
# ## The shape of a cloud: eigen and svd
#
# The eigenvectors of a covariance matrix are the cloud's axes, and the eigenvalues are its
# variances along them. The singular values of the centred data give the same numbers.

# %%
a = train.loc[train.y == "a", ["x1", "x2"]]
shape = eigen(a.cov())  # R: eigen(cov(a))
print(shape)
print("From svd:", svd(scale(a, scale=False)).d ** 2 / (len(a) - 1))  # R: svd(...)$d^2 / (n - 1)

ax = plot("x2 ~ x1", data=a, col="grey60", main="Class a, and two sd along each axis")
for variance, direction in zip(shape.values, np.asarray(shape.vectors).T, strict=True):
    ends = a.mean().to_numpy() + np.outer([-2, 2], np.sqrt(variance) * direction)
    ax.plot(*ends.T, linewidth=3)
ax.set_aspect("equal")

# %% [markdown]
# ## lda as a map
#
# With more classes, `lda` also finds the directions that best separate their means, relative to the
# spread within a class. These are eigenvectors too, of W⁻¹B, where W is the scatter within the
# classes and B is the scatter between them.

# %%
fgl = data("fgl")
glass = lda("type ~ .", data=fgl)
plot(glass, dimen=2)

x = fgl.drop(columns="type")
means = x.groupby(fgl.type, observed=True).transform("mean")
separation = eigen(np.linalg.solve((x - means).cov(), means.cov())).values.real[:5]
shares = {"lda": glass.svd**2 / sum(glass.svd**2), "eigen": separation / separation.sum()}
print(pd.DataFrame(shares, index=glass.scaling.columns).round(3))

# %% [markdown]
# The first direction carries four fifths of the separation, and runs from windows to headlamps.
# `qda` refuses these data: tableware has 9 shards, too few for a covariance matrix of 9 inputs.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"discriminants_{number}.png")
    print(f"Saved discriminants_{number}.png")
plt.show()
