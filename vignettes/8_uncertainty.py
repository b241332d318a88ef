# %% [markdown]
# # Uncertainty: the bootstrap, robust errors and false discoveries
#
# A standard error says how far an estimate would move in another sample. The one that `summary`
# prints is right only if the model is. We check it in three ways, on 392 cars.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

Auto = data("Auto")
fit = lm("mpg ~ horsepower", data=Auto)
print(summary(fit))

plot("mpg ~ horsepower", data=Auto)
abline(fit, col="red")

# %% [markdown]
# The points bend away from the line, and spread more at the left. The usual errors assume neither.
#
# ## The bootstrap
#
# Draw 392 cars from our 392, with replacement, and fit again. The spread of the estimates over
# many such resamples stands in for their spread over new samples. The statistic gets the data and
# the positions of the rows drawn.


# %%
def line(cars, i):
    return coef(lm("mpg ~ horsepower", data=cars, subset=i))


set_seed(1)
resampled = boot(Auto, line, R=500)
print(resampled)
plot(resampled, index="horsepower")
print(boot_ci(resampled, index="horsepower", type=["norm", "perc"]))

# %% [markdown]
# ## The parametric bootstrap
#
# Instead of resampling cars, simulate new responses from the fitted model. That trusts the model,
# so it gives back the usual errors. It is the way to go when the model is sound but a statistic
# has no formula for its error.


# %%
def simulate(cars, model):
    return cars.assign(mpg=rnorm(len(cars), fitted(model), sigma(model)))


def refit(cars):
    return coef(update(fit, data=cars))


simulated = boot(Auto, refit, R=300, sim="parametric", ran_gen=simulate, mle=fit)

# %% [markdown]
# ## Robust errors
#
# `vcovHC` lets each row have its own variance. It lands beside the bootstrap, with no resampling:
# both put the slope's error 15% to 20% above the usual one.

# %%
errors = pd.DataFrame(
    {
        "usual": np.sqrt(np.diag(vcov(fit))),
        "parametric": summary(simulated).std_error,
        "bootstrap": summary(resampled).std_error,
        "robust": np.sqrt(np.diag(vcovHC(fit))),
    }
)
print(errors.round(4))
print(coeftest(fit, vcovHC))

# %% [markdown]
# ## False discoveries
#
# Test many things, and some pass by luck. Add 100 coin flips for each car to six real inputs.

# %%
set_seed(1)
flips = rbinom(len(Auto) * 100, 1, 0.5).reshape(len(Auto), 100)
coins = pd.DataFrame(flips, index=Auto.index).add_prefix("coin")
real = ["cylinders", "displacement", "horsepower", "weight", "year", "origin"]
wide = lm("mpg ~ .", data=Auto[["mpg", *real]].join(coins))

p = coef(summary(wide))["Pr(>|t|)"].drop("(Intercept)")
print("Below 0.05:", ", ".join(p.index[p < 0.05]))

# %% [markdown]
# On average five coins in 100 pass at 0.05, and here 11 do. The false discovery rate is the
# expected share of such flukes among the tests that pass. To hold it to 10%, Benjamini and Hochberg
# sort the p-values, and cut at the last that is under the line 0.1 × rank / tests.

# %%
cutoff = fdr_cut(p, q=0.1, plotit=True)
print("Discoveries:", ", ".join(p.index[p <= cutoff]))

# %% [markdown]
# One coin is left, and two real inputs are lost. The 10% is an average over samples, and no promise
# about this one.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"uncertainty_{number}.png")
    print(f"Saved uncertainty_{number}.png")
plt.show()
