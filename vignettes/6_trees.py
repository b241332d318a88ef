# %% [markdown]
# # Trees, bagging, forests and boosting
#
# Which stores sell many child car seats? `Carseats` has 400 simulated stores. We call sales above 8
# thousand high, learn from half of the stores, and judge every model on the other half.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

stores = data("Carseats")
stores["High"] = factor(np.where(stores.Sales > 8, "Yes", "No"))  # R: factor(ifelse(...))
stores = stores.drop(columns="Sales")

set_seed(2)
rows = sample_int(400, 200)  # R: sample(1:400, 200)
train, test = stores.iloc[rows], drop_rows(stores, rows)

# %% [markdown]
# ## One tree
#
# A tree splits the stores on the question that best separates high from low, then does the same in
# each part. It soon fits noise, so we let cross-validation say how far to cut it back.

# %%
full = tree("High ~ .", data=train)
cv = cv_tree(full, FUN=prune_misclass)  # R: cv.tree(full, FUN=prune.misclass)
plot(cv)
best = cv.size[cv.dev == cv.dev.min()].min()  # the smallest tree with the fewest mistakes
pruned = prune_misclass(full, best=best)
plot(pruned)  # R: plot(pruned); text(pruned, pretty=0)
print(summary(pruned))

# %% [markdown]
# ## Bagging and forests
#
# Another sample of stores would give quite another tree. Bagging grows 500 trees on bootstrap
# samples, and lets them vote. A random forest also offers each split only a few of the inputs
# (`mtry`), so that the trees differ more.
#
# Each tree misses about a third of the stores. Its votes on those give the out-of-bag (OOB) error,
# an estimate of the test error that needs no test set.

# %%
set_seed(1)
bagged = randomForest("High ~ .", data=train, mtry=10)
forest = randomForest("High ~ .", data=train, importance=True)
plot(forest)
print(forest)

# %% [markdown]
# A forest cannot be read as a tree can. To see what it relies on, shuffle one input and measure how
# much OOB accuracy is lost.

# %%
varImpPlot(forest)
print(importance(forest).sort_values("MeanDecreaseAccuracy", ascending=False).round(1))

# %% [markdown]
# Price and shelf position stand far above the rest. The other measure, the fall in the Gini index,
# is kinder to inputs with many values to split on, even useless ones such as `Population`.
#
# ## Boosting
#
# Boosting adds up small trees, each fitted to what the sum so far gets wrong. Unlike a forest it
# can have too many trees, so we cross-validate their number.

# %%
set_seed(1)
# R: gbm(High == "Yes" ~ ., data=train, distribution="bernoulli", n.trees=1000, ...)
boosted = gbm(
    "High ~ .", data=train, distribution="bernoulli", n_trees=1000, shrinkage=0.05, cv_folds=5
)
n_trees = gbm_perf(boosted, method="cv")
print("Trees kept:", n_trees)

# %% [markdown]
# ## The test stores

# %%
guesses = {
    "full tree": predict(full, test, type="class"),
    "pruned tree": predict(pruned, test, type="class"),
    "bagging": predict(bagged, test),
    "forest": predict(forest, test),
    "boosting": predict(boosted, test, n_trees=n_trees, type="class"),
}
errors = pd.Series({name: np.mean(guess != test.High) for name, guess in guesses.items()})
print(errors.to_frame("test error"))

# %% [markdown]
# Pruning cut the tree from 21 leaves to 9 at no cost. The ensembles do better than either tree, and
# boosting best. With 200 test stores each rate is uncertain by about 0.03, so don't make much of
# small gaps.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"trees_{number}.png")
    print(f"Saved trees_{number}.png")
plt.show()
