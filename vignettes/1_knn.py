# %% [markdown]
# # Nearest neighbours: which kind of glass is this?
#
# A shard of glass turns up on a suspect's coat. Did it come from a window, a car, a bottle or a
# headlamp? We have 214 shards of known type, each with its refractive index (`RI`) and the
# percentage of eight oxides. The simplest guess is the type of the most similar known shards.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from rstyle import *

fgl = data("fgl")  # R: data(fgl)
print(table(fgl.type))  # R: table(fgl$type)

par(mfrow=(2, 3))  # R: par(mfrow=c(2,3))
for name in ["RI", "Al", "Na", "Mg", "Ba", "Si"]:
    plot(f"{name} ~ type", data=fgl)  # R: plot(RI ~ type, data=fgl)
par(mfrow=(1, 1))

# %% [markdown]
# Barium marks out headlamps (`Head`), and magnesium is high in building and vehicle windows
# (`WinF`, `WinNF`, `Veh`). No one input separates all six types, so we use all nine.
#
# ## Scale first
#
# Distance adds up squared differences, so the inputs with the widest spread decide who is near.
# `RI` varies about thirty times as much as iron. `scale` gives each a standard deviation of 1.

# %%
raw = fgl.drop(columns="type")  # R: fgl[,1:9]
x = scale(raw)
print(pd.DataFrame({"sd before": raw.std(), "sd after": x.std()}).round(2))  # R: apply(x, 2, sd)

# %% [markdown]
# ## Classify ten shards
#
# The same seed holds out the same shards as in R. Their positions count from 0 here, so each is one
# less than R's.

# %%
set_seed(1)  # R: set.seed(1)
test = sample_int(214, 10)  # R: sample(1:214, 10)
train, known = drop_rows(x, test), drop_rows(fgl.type, test)  # R: x[-test,]; fgl$type[-test]
nn1 = knn(train=train, test=x.iloc[test], cl=known, k=1)
nn5 = knn(train=train, test=x.iloc[test], cl=known, k=5)
print(pd.DataFrame({"truth": fgl.type.iloc[test], "nn1": nn1, "nn5": nn5, "share": nn5.prob}))

# %% [markdown]
# One neighbour gets eight right, and five get seven. `share` is the winner's part of the votes.
# It makes only a rough probability, since it moves in steps of a fifth.
#
# ## Choose k
#
# Ten shards are too few to choose on. `knn_curve` classifies every shard from the other 213, for
# every k at once.

# %%
curve = knn_curve(x, fgl.type, k=25)
plot(curve)
print(f"Least error: {curve.error.min():.3f}, at k = {curve.k_min}")
print(f"Without scaling: {knn_curve(raw, fgl.type, k=25).error.min():.3f}")

# %% [markdown]
# Small k does best: the rarest types have 9 and 13 shards, and a large vote drowns them. The second
# number is a surprise. The raw inputs do better still, 21% wrong against 28%, so their own units
# happen to weight them well. Scaling is a guess that all inputs matter equally, and worth checking.
#
# ## See the regions
#
# With two inputs we can colour the plane by the class that it would get.

# %%
plane = x[["Mg", "Al"]]
par(mfrow=(1, 3))
for k in [1, 5, 25]:
    decision_regions(
        lambda new, k=k: knn(plane, new, fgl.type, k=k), plane, fgl.type, main=f"k = {k}"
    )
par(mfrow=(1, 1))

# %% [markdown]
# At k = 1 every odd shard has an island of its own. At k = 25 the borders are smooth, but the three
# rarest types have all but vanished. White marks a tied vote. For probabilities that you
# can act on, and a say in which inputs matter, go on to `vignette("credit")`.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"knn_{number}.png")
    print(f"Saved knn_{number}.png")
plt.show()
