# %% [markdown]
# # Credit scoring: the lasso, costs and ROC curves
#
# A German bank has 1,000 past loans, and knows which defaulted. We estimate each borrower's
# probability of default, then turn it into a decision. The story follows a lecture of Matt Taddy's
# Big Data course.

# %%
import matplotlib.pyplot as plt

from rstyle import *

credit = data("credit")
par(mfrow=(1, 2))
plot("factor(Default) ~ history", data=credit, ylab="Default")
plot("factor(Default) ~ purpose", data=credit, ylab="Default")
par(mfrow=(1, 1))
# R: tapply(credit$Default, credit$history, mean)
print(credit.groupby("history", observed=True).Default.mean().round(2))

# %% [markdown]
# ## Who is in the sample?
#
# Borrowers with a good history defaulted 60% of the time, and those with a terrible one 17%. That
# says more about the sample than about borrowers. Everyone here was granted a loan, and someone
# with a terrible history presumably had to look very safe in other ways. The loans were also picked
# by their outcome, 300 bad and 700 good, which is called choice-based sampling. So the model below
# describes these loans. It cannot tell the bank whom to let through the door.
#
# ## The lasso
#
# `.^2` is every input and every pair of inputs: 121 columns. The lasso fits a path of 100 models,
# from no inputs to many, and cross-validation scores each on loans that it did not see.

# %%
# R: credx <- sparse.model.matrix(Default ~ .^2, data=naref(credit))[,-1]
#    set.seed(1); credscore <- cv.gamlr(credx, credit$Default, family="binomial")
set_seed(1)
credscore = cv_gamlr("Default ~ .^2", data=credit, family="binomial")
par(mfrow=(1, 2))
plot(credscore.gamlr)  # R: plot(credscore$gamlr)
plot(credscore)
par(mfrow=(1, 1))

for rule in ["1se", "min", "aicc", "bic"]:
    # R: sum(coef(credscore, select="min") != 0)
    print(f"{rule:>4}: {(coef(credscore, select=rule) != 0).sum()} nonzero coefficients")

# %% [markdown]
# The cautious 1se rule takes the simplest model within one standard error of the best, and keeps
# 13 coefficients, counting the intercept. The least cross-validated deviance keeps 19. AICc, which
# is AIC corrected for small samples, keeps 21. It needs no folds, so we use it from here on.

# %%
pred = predict(credscore.gamlr, credit, type="response")
plot(factor(credit.Default), pred, xlab="Default", ylab="fitted probability of default")

# %% [markdown]
# ## From probability to decision
#
# The boxes overlap, so every rule will make mistakes. Say a repaid loan earns 25 cents on the
# dollar, and a default loses the dollar. Lending pays if 0.25 (1 − p) > p, that is, if p < 1/5.

# %%
loans = {"lend": {0: 0.25, 1: -1}, "refuse": {0: 0, 1: 0}}
print("Cutoff:", implied_cutoff(profit=loans))
plot(profit_curve(pred, credit.Default, profit=loans))
print(confusionMatrix(pred, credit.Default, cutoff=1 / 5))

# %% [markdown]
# At 1/5 the bank catches 92% of the defaults (the sensitivity), but lends to only 39% of the good
# borrowers (the specificity). That is the price of a loss four times the size of the gain.
#
# ## ROC, in and out of sample
#
# A ROC curve shows those two rates at every cutoff. A model flatters itself on the loans that it
# was fitted to, so we fit on half and score both halves.

# %%
test = sample_int(1000, 500)  # R: sample.int(1000, 500)
halves = {"in sample": drop_rows(credit, test), "out of sample": credit.iloc[test]}
half = gamlr("Default ~ .^2", data=halves["in sample"], family="binomial")

par(mfrow=(1, 2))
for name, rows in halves.items():
    rates = roc(predict(half, rows, type="response"), rows.Default)
    plot(rates, cutoffs=[1 / 5, 1 / 2], main=name)
    print(f"Area under the curve, {name}: {rates.auc:.2f}")
par(mfrow=(1, 1))

# %% [markdown]
# The area is the chance that a random defaulter scores above a random good borrower. It falls from
# 0.81 to 0.67 on new loans, and the second figure is the one to report. `vignette("calibration")`
# shows how to correct the probabilities for choice-based sampling.
#
# ## The slides' numbers
#
# The lecture's slides use the 1se rule, whose choice depends on the folds. With this seed it picks
# the slides' model: segment 22, which is the 22nd of the path's 100 models.

# %%
set_seed(8)
slides = cv_gamlr("Default ~ .^2", data=credit, family="binomial")
rule = confusionMatrix(predict(slides, credit, type="response"), credit.Default, cutoff=1 / 5)
print("Segment", slides.seg_1se)
# The slides call the first two the false positive rate and the false negative rate.
for rate in ["false_discovery_rate", "false_omission_rate", "sensitivity", "specificity"]:
    print(f"{rate}: {getattr(rule, rate):.7f}")

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"credit_{number}.png")
    print(f"Saved credit_{number}.png")
plt.show()
