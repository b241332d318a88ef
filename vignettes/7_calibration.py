# %% [markdown]
# # Judging classifiers: base rates and calibration
#
# A classifier can be accurate and useless, or rank cases well and still give wrong probabilities.
# We meet both in a spam filter, built from 4,601 e-mails and the words that each contains.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rstyle import *

spam = data("spam")
mail = (spam.iloc[:, :54] > 0).astype(int)  # Is each word or sign present?
mail["spam"] = (spam.type == "spam").astype(int)

set_seed(1)
part = sample(["train", "tune", "test"], len(mail), replace=True)
train, tune, test = (mail[part == name] for name in ["train", "tune", "test"])

lasso = gamlr("spam ~ .", data=train, family="binomial")
p = predict(lasso, test, type="response")
confusion = confusionMatrix(p, test.spam, cutoff=0.5)
print(confusion)

# %% [markdown]
# ## Base rates
#
# Read accuracy beside the no-information rate, which is what always guessing the commoner class
# would score. Here they are 92% and 61%.
#
# Sensitivity and specificity belong to the filter. The chance that a flagged message really is spam
# also depends on how common spam is, by Bayes' rule.

# %%
base_rate = pd.Series([0.4, 0.1, 0.01], name="base rate")
caught = base_rate * confusion.sensitivity
false_alarms = (1 - base_rate) * (1 - confusion.specificity)
rates = {
    "accuracy": caught + (1 - base_rate) * confusion.specificity,
    "accuracy of flagging nothing": 1 - base_rate,
    "flagged mail that is spam": caught / (caught + false_alarms),
}
print(pd.DataFrame(rates).set_index(base_rate).round(2))

# %% [markdown]
# Where one message in a hundred is spam, the same filter is less accurate than no filter, and most
# of what it flags is real mail.
#
# ## Calibration
#
# Probabilities are calibrated if about 30% of the messages given 0.3 are spam, and so on. To spoil
# that, we train on all the spam but only a tenth of the real mail. This is choice-based sampling,
# as in `vignette("credit")`.

# %%
lopsided = train[(train.spam == 1) | (runif(len(train)) < 0.1)]
biased = gamlr("spam ~ .", data=lopsided, family="binomial")
scores = {"lopsided": predict(biased, test, type="response")}

# %% [markdown]
# ## Recalibration
#
# Here we know the cause: keeping a tenth of the real mail multiplied the odds of spam by 10, so we
# can take log 10 off the log odds. When the cause is unknown, `recalibrate` learns a correction
# from rows that the model has not seen.

# %%
log_odds = predict(biased, test) - np.log(10)
scores["odds / 10"] = 1 / (1 + np.exp(-log_odds))  # R: plogis(log_odds)
correction = recalibrate(predict(biased, tune, type="response"), tune.spam, logit=True)
scores["recalibrated"] = predict(correction, scores["lopsided"])

par(mfrow=(1, 3))
for name, score in scores.items():
    plot(calibration(score, test.spam, bins=5), main=name)
par(mfrow=(1, 1))

measures = {"AUC": auc, "Brier score": brier, "log loss": log_loss}
report = {
    name: {measure: judge(score, test.spam) for measure, judge in measures.items()}
    for name, score in scores.items()
}
print(pd.DataFrame(report).round(3))

# %% [markdown]
# The lopsided model's points lie under the diagonal: it sees spam where there is none. Both
# corrections bring them close. AUC cannot tell the three apart, because it looks only at the order
# of the scores. The Brier score and the log loss can, and so can any decision that rests on costs.

# %% [markdown]
# A notebook has shown its figures by now. A script saves them, and opens them if it has a display.

# %%
for number in plt.get_fignums():
    plt.figure(number).savefig(f"calibration_{number}.png")
    print(f"Saved calibration_{number}.png")
plt.show()
