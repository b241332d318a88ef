# %% [markdown]
# # Treatment effects: controls, clusters and double machine learning
#
# What happens to sales if a shop cuts its price? A regression tells what goes with a lower price,
# which need not be what the cut causes. These data are simulated, so the answer is known: a price
# that is 1% higher sells 2% less, an elasticity of −2.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

towns, shops = 60, 20
n = towns * shops
town = np.repeat(np.arange(towns), shops)

# Forty facts about each shop. The first five drive demand, and shops in demand charge more.
set_seed(1)
facts = pd.DataFrame(rnorm(n * 40).reshape(n, 40)).add_prefix("fact")
demand = facts.iloc[:, :5].sum(axis=1) / 5**0.5


def simulate():
    freight = rnorm(n)  # It moves prices, and nothing else.
    price = 0.3 * demand + 0.15 * freight + 0.2 * rnorm(towns)[town] + 0.1 * rnorm(n)
    sales = -2 * price + demand + 0.3 * rnorm(towns)[town] + 0.3 * rnorm(n)
    return freight, price, sales


freight, price, sales = simulate()
market = facts.assign(price=price, sales=sales)  # Both are logarithms.

naive = lm("sales ~ price", data=market)
print(coeftest(naive))

# %% [markdown]
# ## Controls
#
# Price seems to matter little, because dear shops are the popular ones. Demand moves both the
# treatment and the response. To compare like with like, put what drives it in the regression.

# %%
controlled = lm("sales ~ .", data=market)
print(coeftest(controlled).loc[["price"]])

# %% [markdown]
# ## Clustered errors
#
# That standard error takes the 1,200 shops to be independent. But those of one town share its
# prices and its luck. `vcovHC` lets each row have its own variance, which is not the trouble here.
# `vcovCL` lets the rows of a town be correlated.

# %%
by_town = vcovCL(controlled, cluster=town)
covariances = {"usual": vcov(controlled), "vcovHC": vcovHC(controlled), "vcovCL": by_town}
errors = pd.Series({name: v.loc["price", "price"] ** 0.5 for name, v in covariances.items()})
print(errors.round(3))
print(confint(controlled, "price", vcov=by_town).round(2))

# %% [markdown]
# The honest error is more than twice the usual one. Cluster by whatever the treatment varies with,
# and trust the result only with dozens of clusters.
#
# ## Double machine learning
#
# With every pair of facts there are 820 controls, too many for least squares. One lasso of sales
# on the price and the controls is no answer, since it shrinks the controls and leaves their work to
# the price.

# %%
pairs_of_facts = sparse_model_matrix("~ .^2", data=facts)[:, 1:]
lasso = gamlr(cbind(pairs_of_facts, price=price), sales, free="price")
print(round(coef(lasso)["price"], 2))

# %% [markdown]
# `doubleML` predicts the price and the sales from the controls, each out of sample, and regresses
# what is left of one on what is left of the other. The errors of the two learners then matter only
# through their product. Folds that keep a town together stop the learners from seeing its luck.

# %%
folds = town % 5
double = doubleML(pairs_of_facts, market.price, sales, foldid=folds)
print(coeftest(double, vcov=vcovCL, cluster=town))

# %% [markdown]
# That is nearer, but still almost three standard errors from −2. Bad luck, or bias? One sample
# cannot say, so we simulate ten more.

# %%
repeats = []
for _ in range(10):
    _, new_price, new_sales = simulate()
    again = facts.assign(price=new_price, sales=new_sales)
    least_squares = lm("sales ~ .", data=again)
    lassos = doubleML(pairs_of_facts, again.price, again.sales, foldid=folds)
    repeats.append({"controls": coef(least_squares)["price"], "doubleML": coef(lassos)["price"]})
misses = pd.DataFrame(repeats) + 2
print(pd.DataFrame({"bias": misses.mean(), "its error": misses.sem()}).round(2))

# %% [markdown]
# Some of each. Least squares on the right controls is within two errors of no bias. `doubleML` is
# not: both its lassos shrink, so some demand is left in both residuals. That bias fades as the
# sample grows. At this size it is as large as the standard error, which makes no allowance for it,
# so the 95% interval misses far more often than one time in twenty.
#
# The lasso is the default. `dreg` and `yreg` take any other model, such as `randomForest`, or a
# function of your own. Any learner that shrinks leaves some bias.


# %%
def cross_validated(x, y):
    return cv_gamlr(x, y, nfold=3)


other = doubleML(facts, market.price, sales, foldid=folds, dreg=lm, yreg=cross_validated)

# %% [markdown]
# ## An instrument
#
# No learner can control for what was not measured. Had we no facts, freight costs would still do:
# they move the price, and reach sales only through it. `ivreg` uses just that part of the price,
# and pays with a wider interval.

# %%
instrumented = ivreg("sales ~ price | freight", data=market)
fits = {
    "no controls": naive,
    "controls": controlled,
    "doubleML, lassos": double,
    "doubleML, own learners": other,
    "instrument": instrumented,
}
rows = {
    name: [coef(fit)["price"], *confint(fit, vcov=vcovCL(fit, cluster=town)).loc["price"]]
    for name, fit in fits.items()
}
effects = pd.DataFrame(rows, ["estimate", "low", "high"]).T
print(effects.round(2))

figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.errorbar(effects.estimate, effects.index, xerr=effects.high - effects.estimate, fmt="o")
ax.axvline(-2, color="grey", linestyle="--")
ax.invert_yaxis()
ax.set(xlabel="Elasticity, with 95% intervals clustered by town")

# %% [markdown]
# A notebook has shown the figure by now. A script saves it, and opens it if it has a display.

# %%
figure.savefig("treatment_1.png")
print("Saved treatment_1.png")
plt.show()
