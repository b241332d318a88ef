"""What models call their arguments that have a value for each row.

Tools that choose rows, such as `tune`, read these. The contract suite checks that they cover all
that a model passes to `prepare`.
"""

WEIGHTS = ("weights", "obsweight", "case_weights")
OFFSETS = ("offset", "shift")
ALWAYS_PER_ROW = (*WEIGHTS, *OFFSETS, "foldid", "mu", "strata")
# rpart's xval is either a number of folds, or a fold for each row.
PER_ROW = (*ALWAYS_PER_ROW, "xval")
