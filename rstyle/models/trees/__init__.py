"""Single trees, random forests and boosting."""

from rstyle.models.trees.forest import randomForest
from rstyle.models.trees.forest_effects import importance, partialPlot, varImpPlot
from rstyle.models.trees.gbm import gbm
from rstyle.models.trees.gbm_perf import gbm_perf
from rstyle.models.trees.rpart import rpart, rpart_control
from rstyle.models.trees.rpart_reports import plotcp, printcp, prune
from rstyle.models.trees.tree import tree, tree_control
from rstyle.models.trees.tree_pruning import cv_tree, prune_misclass, prune_tree

__all__ = [
    "cv_tree",
    "gbm",
    "gbm_perf",
    "importance",
    "partialPlot",
    "plotcp",
    "printcp",
    "prune",
    "prune_misclass",
    "prune_tree",
    "randomForest",
    "rpart",
    "rpart_control",
    "tree",
    "tree_control",
    "varImpPlot",
]
