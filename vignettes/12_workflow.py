# %% [markdown]
# # A whole workflow: tune, decide, explain, report and save
#
# Which customers are about to leave, and who should get an offer to stay? These data are simulated,
# with the faults of a real export: numbers and dates stored as text, untidy spelling, missing
# values and a rare level.

# %%
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

TODAY = pd.Timestamp("2025-01-01")
PLANS = {"basic": 0.0, "family": -0.5, "premium": -1.0, "legacy": 0.5}  # Effects on the log odds.


def export(n):
    plan = np.array(sample(list(PLANS), n, replace=True, prob=[0.5, 0.3, 0.195, 0.005]))
    days, calls, fee = np.round(runif(n, 1, 1500)), rpois(n, 1.5), np.round(runif(n, 20, 80), 2)
    # New customers leave far more often, and the fee has no effect.
    log_odds = -2.2 + 2 * np.exp(-days / 250) + 0.5 * calls + pd.Series(plan).map(PLANS)
    return pd.DataFrame(
        {
            "left": np.where(runif(n) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
            "plan": np.where(runif(n) < 0.2, np.char.add(np.char.title(plan), " "), plan),
            "joined": (TODAY - pd.to_timedelta(days, "D")).strftime("%d/%m/%Y"),
            "fee": [f"${each:.2f}" for each in fee],
            "calls": np.where(runif(n) < 0.1, np.nan, calls),
        }
    )


set_seed(1)
raw = export(3000)
print(raw.head())

# %% [markdown]
# ## Clean and split
#
# The cleaning goes in a function, because next week's rows will need it too. It learns nothing from
# the data, so it can come before the split. Dates become days before the export: a model of the
# date itself would take every later customer for a new one.


# %%
def clean(table):
    return table.assign(
        plan=table.plan.str.strip().str.lower(),
        fee=table.fee.str.lstrip("$").astype(float),
        days=(TODAY - pd.to_datetime(table.joined, format="%d/%m/%Y")).dt.days,
    ).drop(columns="joined")


customers = clean(raw)
rows = createDataPartition(customers.left, p=0.7, list=False)
train, test = customers.iloc[rows], drop_rows(customers, rows)
print(train.plan.value_counts().to_dict())
print(f"Training rows: {len(train)}, without calls: {train.calls.isna().sum()}")

# %% [markdown]
# ## Tune for what mistakes cost
#
# Say that losing a customer costs 100, and that an offer costs 15 and keeps half of those who would
# have left. `tune` scores each setting by the cost of acting on its probabilities, on the same
# folds. `gbm` uses the rows with missing values, which a regression would leave out.

# %%
costs = {"wait": {"no": 0, "yes": 100}, "offer": {"no": 15, "yes": 65}}
tuned = tune(
    gbm,
    "left ~ plan + days + calls + fee",
    data=train,
    ranges={"n_trees": [10, 30, 100, 300], "interaction_depth": [1, 3]},
    cost=costs,
    cross=5,
)
print(tuned)
plot(tuned)
model = tuned.best_model

# %% [markdown]
# ## Choose the cutoff
#
# The best setting has 30 trees of one split. It wins narrowly, and the best of several tries looks
# better than it is, so we judge it on the rows that `tune` never saw. The costs give the cutoff,
# with no search: an offer pays when half the expected loss is more than its price.

# %%
print(f"Cutoff: {implied_cutoff(cost=costs, positive='yes'):.2f}")
risk = predict(model, test, type="prob")
choice = decide(risk, cost=costs)
offered = {"nobody": False, "everybody": True, "above 0.5": risk["yes"] > 0.5}
offered["above the cutoff"] = choice.action == "offer"
if_offer, if_wait = test.left.map(costs["offer"]), test.left.map(costs["wait"])
paid = pd.DataFrame({who: np.where(rule, if_offer, if_wait) for who, rule in offered.items()})
saved = paid.rsub(paid.nobody, axis=0)
rules = pd.DataFrame({"cost": paid.mean(), "saving": saved.mean(), "its error": saved.sem()})
print(rules.round(1))

# %% [markdown]
# Offers to those above 0.30 save 1.5 a customer, with a standard error of 0.4. The usual cutoff of
# 0.5 saves only 0.5, and offers to everybody lose money. All this assumes that offers work as we
# said, which only an experiment could show.
#
# ## Explain
#
# `importance` shuffles one column at a time, and sees how much the held-out AUC falls.
# `partialPlot` shows the shape of an effect. Both describe the model, and neither shows a cause.

# %%
reliance = importance(model, data=test, measure="auc", nrep=10)
print(f"Held-out AUC: {reliance.attrs['baseline']:.2f}")
print(reliance.round(3))
par(mfrow=(1, 2))
varImpPlot(reliance)
partialPlot(model, test, "days")

# %% [markdown]
# The AUC is a modest 0.71. The model relies on the calls and the days, and rightly not on the fee.
# The risk falls fast at first, and then levels off.
#
# ## Report
#
# A report wants effects with errors, which a logistic regression gives. The curve suggests the
# logarithm of the days. Both regressions get the same complete rows, so that their AICs compare.

# %%
complete = train.dropna()
straight = glm("left ~ plan + days + calls + fee", data=complete, family="binomial")
curved = update(straight, ". ~ . - days + log2(days)")
labels = ["Straight", "Curved"]
print(stargazer(straight, curved, column_labels=labels, out="workflow_table.html"))
print(odds_ratio(curved).round(2))

# %% [markdown]
# The curved model has the lower AIC. Each call multiplies the odds of leaving by 1.58, and each
# doubling of the days by 0.74. The legacy plan has only 10 training rows, and its interval, from
# 0.68 to 12.01, says that we know next to nothing about it.
#
# ## Save, and score in another process
#
# The file holds the model, and neither the training rows nor any code. So the cleaning is not in
# it: here the new rows are cleaned first, and a second Python knows only the two files.

# %%
save_fit(model, "workflow_model.rstyle")
arrivals = clean(export(200).drop(columns="left"))
arrivals.to_csv("workflow_new.csv", index=False)

script = """
import pandas as pd
from rstyle import load_fit, predict

model, new = load_fit("workflow_model.rstyle"), pd.read_csv("workflow_new.csv")
new.assign(risk=predict(model, new, type="response")).to_csv("workflow_scored.csv", index=False)
"""
subprocess.run([sys.executable, "-c", script], check=True)

scored = pd.read_csv("workflow_scored.csv", converters={"risk": float})  # To the last digit.
print(scored.nlargest(3, "risk").round(2))
print(f"Rows scored: {scored.risk.count()}, without calls: {scored.calls.isna().sum()}")
print("Same as here:", np.array_equal(scored.risk, predict(model, arrivals, type="response")))

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"workflow_{number}.png")
    print(f"Saved workflow_{number}.png")
plt.show()
