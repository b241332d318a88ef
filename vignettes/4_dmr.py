# %% [markdown]
# # dmr: multinomial regression, a class at a time
#
# A multinomial logit ties its classes together, because the probabilities must add to 1. With
# thousands of classes, such as the words of a language, that makes it slow. `dmr` fits each class
# as a separate Poisson lasso, so the classes can go to different cores or machines.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

fgl = data("fgl")
xfgl = sparse_model_matrix("type ~ .*RI", data=fgl)[:, 1:]  # R: sparse.model.matrix(...)[,-1]
cl = makeCluster(2)
glassdmr = dmr(cl, xfgl, fgl.type)
stopCluster(cl)

plot(glassdmr)  # R: for (k in names(glassdmr)) plot(glassdmr[[k]], main=k)
print(summary(glassdmr))

# %% [markdown]
# Each class gets its own path of models, from a large penalty to a small one, and AICc picks one
# of them (the dotted lines). The result works like a dict of gamlr fits, so
# `glassdmr["WinF"]` is R's `glassdmr[["WinF"]]`.
#
# The cluster was optional. `cl=None` uses this machine's cores through threads, and
# `makeCluster("tcp://host:8786")` uses a Dask cluster. All give the same answer.

# %%
B = coef(glassdmr)
print("Same on threads:", B.equals(coef(dmr(None, xfgl, fgl.type))))
print(predict(B, xfgl[:3], type="response").round(2))  # R: predict(B, xfgl[1:3,], type="response")

# %% [markdown]
# ## A matrix of counts
#
# `dmr` was made for text. We invent 500 restaurant reviews of 100 words each, from a vocabulary of
# 200. A higher rating makes two words likelier and two rarer, and does nothing to the rest.

# %%
words = ["delicious", "friendly", "cold", "rude"] + [f"word{number}" for number in range(5, 201)]
effect = pd.Series(0.0, index=words)
effect.iloc[:4] = [0.6, 0.3, -0.3, -0.6]

set_seed(1)
reviews = pd.DataFrame({"rating": rnorm(500), "price": rnorm(500)})
chances = softmax(np.outer(reviews.rating, effect))
counts = pd.DataFrame(
    [np.bincount(sample_int(200, 100, replace=True, prob=p), minlength=200) for p in chances],
    columns=words,
)

text = dmr(None, reviews, counts)  # counts can also be a sparse matrix or a Dask array
loadings = coef(text).loc["rating"]
print(pd.DataFrame({"true": effect, "estimate": loadings}).head(6).round(2))
print(f"Largest of the other 196, in size: {loadings.iloc[4:].abs().max():.2f}")

# %% [markdown]
# All four words get the right sign and roughly the right size. Some of the others pick up noise, up
# to 0.19, which is what 196 chances to be fooled will do.
#
# ## Where dmr is not the multinomial logit
#
# The Poisson fits replace the logit's normalising sum with each row's total count. That works when
# the sum hardly depends on the inputs, as above, where no word takes much of the probability. With
# a few classes and strong effects it does not. Here are two classes whose log odds have slope 2,
# fitted with no penalty.

# %%
set_seed(1)
x = rnorm(5000)
labels = pd.DataFrame({"x": x, "y": np.where(runif(5000) < 1 / (1 + np.exp(-2 * x)), "b", "a")})

grid = pd.DataFrame({"x": np.linspace(-3, 3, 100)})
ax = plot(grid.x, 1 / (1 + np.exp(-2 * grid.x)), type="l", lwd=6, col="grey85", ylab="P(y = b)")
for exact in [False, True]:
    fit = dmr(None, "y ~ x", data=labels, lambda_start=0, exact=exact)
    slopes = coef(fit).loc["x"]
    print(f"exact={exact}: slope {slopes['b'] - slopes['a']:.2f}")
    ax.plot(grid.x, predict(fit, grid, type="response")["b"], label=f"exact={exact}")
ax.legend(title="The truth is in grey")
print(f"glm: slope {coef(glm('factor(y) ~ x', data=labels, family=binomial))['x']:.2f}")

# %% [markdown]
# Plain `dmr` gets the direction right, but its probabilities are too timid. `exact=True` goes on
# from there to the true multinomial logit, on one machine, and agrees with `glm`. Use it, or
# `cv_glmnet`, when there are few classes and the probabilities matter.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"dmr_{number}.png")
    print(f"Saved dmr_{number}.png")
plt.show()
