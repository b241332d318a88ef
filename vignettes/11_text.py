# %% [markdown]
# # Text: counts, the lasso, inverse regression and topics
#
# Text becomes data by counting: a row for each document and a column for each word. The reviews
# here are simulated, so that we know what there is to find. Each is about a mix of four subjects,
# and its stars set how likely its adjectives are to be kind.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

subjects = [
    "pizza pasta crust cheese tomato basil oven garlic olives lasagne",
    "sushi rice tuna salmon ginger noodles miso tofu seaweed tempura",
    "waiter table booking queue bill manager menu staff door evening",
    "wine beer cocktail glass bottle cellar cider whisky bar ice",
]
kind, unkind = "great lovely fresh friendly perfect", "awful stale rude slow bland"
rng = np.random.default_rng(1)


def review(stars):
    mix, sentences = rng.dirichlet([0.25] * 4), []
    for _ in range(4 + rng.poisson(8)):
        one, other = rng.choice(subjects[rng.choice(4, p=mix)].split(), 2)
        verdict = rng.choice((kind if rng.random() < stars / 6 else unkind).split())
        ending = (
            f"were {verdict}!" if rng.random() < 0.4 else f"were there at {rng.integers(5, 11)}."
        )
        sentences.append(f"The {one} and the {other} {ending}")
    return " ".join(sentences)


stars = rng.integers(1, 6, 800)
reviews = pd.DataFrame({"stars": stars, "text": list(map(review, stars))})
train, test = reviews[:600], reviews[600:]
print(train.text[0])

# %% [markdown]
# ## Counts
#
# New documents must be counted with the same options, and with the old columns as `dictionary`.

# %%
control = {"removePunctuation": True, "removeNumbers": True, "stopwords": True}
x = DocumentTermMatrix(train.text, control)  # R: DocumentTermMatrix(corpus, control = list(...))
x = removeSparseTerms(x, 0.99)
x_test = DocumentTermMatrix(test.text, control, dictionary=x.columns)
print("Documents and words:", x.shape)
print(tfidf(x)[0].nlargest(3).round(2))  # What sets the first review apart.

# %% [markdown]
# ## The lasso
#
# Regress the stars on each word's share of its review. The ten adjectives get the largest slopes.

# %%
lasso = gamlr(x / rowSums(x), train.stars)
slopes = coef(lasso).drop("intercept")
print(slopes[slopes.abs().nlargest(10).index].sort_values().round(1))
predictions = {"lasso": predict(lasso, x_test / rowSums(x_test))}

# %% [markdown]
# Partial least squares instead adds up all the words, each weighted by its correlation with the
# stars, and then does the same for what is left. Cross-validation says when to stop.

# %%
set_seed(1)
partial = pls(x, train.stars, K=6, cv=True)
plot(partial)
print("Directions:", partial.K)
predictions["pls"] = predict(partial, x_test)

# %% [markdown]
# ## Inverse regression
#
# Turn the question round: how do the stars change the choice of words? `mnlm` answers that, and
# `srproj` sums the answers over a review's words. Under the model, that one score and the review's
# length `m` hold all that its text says about its stars, so a small regression finishes the job.

# %%
inverse = mnlm(None, train[["stars"]], x)
z = srproj(inverse, x)
forward = lm(z, train.stars)
predictions["inverse regression"] = predict(forward, srproj(inverse, x_test))
plot(factor(train.stars), z.stars, xlab="stars", ylab="sufficient reduction")

for name, predicted in predictions.items():
    r2 = 1 - np.mean((test.stars - predicted) ** 2) / np.var(test.stars)
    print(f"Held-out R2 of {name}: {r2:.2f}")

# %% [markdown]
# ## Topics
#
# Inverse regression trails here, because its model has no place for a review's subject, which also
# moves the words. A topic model looks for just that, and is told nothing of the stars. It writes
# each review as a mix of a few distributions over words. Given several `K`, it keeps the one with
# the best Bayes factor: here it finds the four subjects.

# %%
fit = topics(x, K=range(2, 8))
print(summary(fit))
par(mfrow=(1, 2))
plot(fit, type="BF")
plot(fit, type="usage")
print(predict(fit, x_test[:3]).round(2))  # New reviews' weights, ready for a regression.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"text_{number}.png")
    print(f"Saved text_{number}.png")
plt.show()
