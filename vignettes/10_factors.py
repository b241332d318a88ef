# %% [markdown]
# # Factors and clusters
#
# With no response to predict, we can still ask what a table's rows have in common. Principal
# components find a few directions that hold most of the variation. Clustering finds a few kinds of
# row.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from rstyle import *

arrests = data("USArrests")
pca = prcomp(arrests, scale=True)
print(summary(pca))
print(pca.rotation.round(2))

plot(pca, main="Variance of each component")
biplot(pca, scale=0)

# %% [markdown]
# Two components hold 87% of the variance. The first loads on all three crimes, and the second on
# how urban a state is. Scaling matters: assaults are counted in the hundreds, so without it the
# first component is little else.

# %%
print(f"Unscaled loading of Assault: {prcomp(arrests).rotation.PC1['Assault']:.3f}")

# %% [markdown]
# ## Regression on components
#
# Scores are columns like any others. Here 54 words and signs in e-mails become components, and a
# logistic regression uses the first few. New rows are rotated with `predict`, so the test mail has
# no say in the components.

# %%
spam = data("spam")
words, is_spam = (spam.iloc[:, :54] > 0).astype(int), spam.type == "spam"
set_seed(1)
test = sample_int(len(words), 1500)
factors = prcomp(drop_rows(words, test), scale=True, rank_=20)
old, new = predict(factors), predict(factors, words.iloc[test])

for k in [1, 2, 5, 20]:
    fit = glm("spam ~ .", data=old.iloc[:, :k].assign(spam=is_spam), family="binomial")
    right = (predict(fit, new, type="response") > 0.5) == is_spam.iloc[test]
    print(f"Test accuracy with {k:2} of them: {right.mean():.2f}")

# %% [markdown]
# The components never saw which mail was spam, yet two of them do most of the work. That is luck:
# nothing makes the directions of greatest variance the ones that predict.
#
# ## k-means
#
# k-means needs the number of clusters, K, and its answer depends on where it starts, so take the
# best of several starts. More clusters always fit better. `kIC` charges for each centre.

# %%
fgl = data("fgl")
x = scale(fgl.drop(columns="type"))
set_seed(1)
fits = {k: kmeans(x, k, nstart=20) for k in range(1, 16)}
bic = pd.Series({k: kIC(fit, "B") for k, fit in fits.items()})
print(f"BIC chooses K = {which_min(bic)}")

glass = fits[which_min(bic)]
print(table(glass.cluster, fgl.type))
par(mfrow=(1, 2))
plot(bic.index, bic, type="b", xlab="K", ylab="BIC")
plot(glass, main="Clusters of glass")
par(mfrow=(1, 1))

# %% [markdown]
# The clusters were found from chemistry alone. One is nearly all headlamps, but the kinds of window
# glass are mixed together. Treat the criterion as a rough guide: its curve is flat near the bottom.
#
# ## Hierarchical clustering
#
# Joining the two closest clusters again and again gives every K at once, as a tree. Cut it at a
# height, or into a number of groups.

# %%
states = hclust(dist(scale(arrests)), method="complete")
groups = cutree(states, 4)
print(arrests.groupby(groups).mean().round(1))
plot(states)

# %% [markdown]
# The first split is between states with much violent crime and those with little. The next ones
# are largely by how urban they are: the same two directions that the components found.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"factors_{number}.png")
    print(f"Saved factors_{number}.png")
plt.show()
