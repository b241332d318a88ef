# %% [markdown]
# # Multinomial logit: six classes of glass
#
# Nearest neighbours gave each shard of glass a label. A court wants to know how sure we are. The
# multinomial logit gives each class a linear score, and makes the probabilities proportional to the
# scores' exponentials. We let each oxide's effect vary with the refractive index.

# %%
import matplotlib.pyplot as plt

from rstyle import *

fgl = data("fgl")
# R: xfgl <- sparse.model.matrix(type ~ .*RI, data=fgl)[,-1]
#    set.seed(1); glassfit <- cv.glmnet(xfgl, fgl$type, family="multinomial")
set_seed(1)
glassfit = cv_glmnet("type ~ .*RI", data=fgl, family="multinomial")
plot(glassfit)
print(glassfit)

# %% [markdown]
# ## Paths
#
# Each class has its own coefficients, and one penalty λ shrinks them all. Read the paths from the
# right, where λ is large and every coefficient is 0.

# %%
plot(glassfit.glmnet_fit, xvar="lambda")  # R: plot(glassfit$glmnet.fit, xvar="lambda")
B = coef(glassfit, s="lambda_min")  # R: do.call(cbind, coef(glassfit, s="lambda.min"))
print(B.round(3))

# %% [markdown]
# ## Odds ratios
#
# A coefficient means nothing alone: adding a number to every class's score changes no probability.
# Differences are what count. One more unit of an input multiplies the odds of one class against
# another by the exponential of the difference between their coefficients.

# %%
# R: exp(B["Mg", "WinNF"] - B["Mg", "WinF"])
for other in ["WinF", "Con"]:
    ratio = odds_ratio(glassfit, "WinNF", other, s="lambda_min")["Mg"]
    print(f"One more unit of Mg multiplies the odds of WinNF against {other} by {ratio:.2f}")

# %% [markdown]
# More magnesium points away from non-float window glass (`WinNF`) and towards float glass (`WinF`),
# but towards `WinNF` and away from containers (`Con`). Because of the `RI:Mg` term, these ratios
# hold where `RI` is 0, which in these data is an index of 1.518.
#
# This story follows a lecture of Matt Taddy's Big Data course. Its folds chose a larger penalty,
# the 22nd λ of the path. There the slides have 0.663 and 1.675, from R's loosely converged fit.

# %%
at_22nd = [
    odds_ratio(glassfit, "WinNF", other, s=glassfit.lambda_[22]) for other in ["WinF", "Con"]
]
print("At the 22nd lambda:", *(f"{ratios['Mg']:.3f}" for ratios in at_22nd))

# %% [markdown]
# ## The fit plot
#
# For each shard, take the probability that the model gave to its true class. A perfect model would
# put every box at 1. Wider boxes hold more shards.

# %%
probs = predict(glassfit, fgl, s="lambda_min", type="response")
fit_plot(probs, fgl.type)  # R: plot(probs[cbind(1:214, fgl$type)] ~ fgl$type, varwidth=TRUE)
print(table(guess=predict(glassfit, fgl, s="lambda_min", type="class"), truth=fgl.type))

# %% [markdown]
# Headlamps are easy. Vehicle windows are not: they look like the far commoner building windows.
#
# ## The 0.9 rule
#
# Taking the most probable class is right only if all mistakes cost the same. Suppose that wrongly
# calling a shard headlamp glass, which would put the suspect at the scene, costs nine times as much
# as missing one. Then we say "headlamp" only if 9 (1 − p) < p, that is, if p > 0.9.

# %%
cost = {
    "say Head": {kind: 0 if kind == "Head" else 9 for kind in levels(fgl.type)},
    "stay silent": {kind: 1 if kind == "Head" else 0 for kind in levels(fgl.type)},
}
verdict = decide(probs, cost=cost)  # R: probs[,"Head"] > 0.9
print(table(action=verdict.action, truth=fgl.type))

# %% [markdown]
# The rule speaks for 21 of the 29 headlamp shards, and is never wrong. These are the shards that
# the model was fitted to, so expect less of new ones; `cv_compare` scores models out of sample.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"multinomial_{number}.png")
    print(f"Saved multinomial_{number}.png")
plt.show()
