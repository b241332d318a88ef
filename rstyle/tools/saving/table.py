"""The format: every class that a file can hold. `Stored` explains a line.

A released format is frozen. To change the fields of a line, raise FORMAT and add a migration.
docs/saving.md has the steps, and those for a new model.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rstyle.fits.per_row import PER_ROW
from rstyle.tools.saving import checks, tree_checks
from rstyle.tools.saving.stored import Stored

FORMAT = 1
Fields = dict[str, Any]
# `MIGRATIONS[n]` turns any object's tag and fields in format n into those of format n + 1.
MIGRATIONS: dict[int, Callable[[str, Fields], tuple[str, Fields]]] = {}

# The arguments that hold training rows, as do a model's predictors and response. So does any other
# that is as long as the data, unless it is among the SETTINGS.
ROW_ARGUMENTS = (*PER_ROW, "data", "subset", "d", "y", "instruments", "xtest", "ytest", "centers")
SETTINGS = (
    "lambda_", "penalty_factor", "lower_limits", "upper_limits", "exclude", "varweight", "gamma",
    "free", "start", "prior", "cost", "classwt", "cutoff", "sampsize", "var_monotone", "force_in",
    "force_out", "center", "scale", "initopics",
)  # fmt: skip
# Our functions that can be an argument's value, as can the models.
OPTION_NAMES = (
    "gaussian", "binomial", "poisson", "quasibinomial", "quasipoisson", "Gamma",
    "inverse_gaussian", "contr_treatment", "contr_sum", "contr_helmert", "contr_poly",
)  # fmt: skip
PRUNINGS = {
    "prune": "rstyle.models.trees.rpart_fit:Rpart.prune",
    "prune_tree": "rstyle:prune_tree",
}
# The table of steps that `step` leaves on its fit, as `anova`.
STEP_PATH = "rstyle.tools.selection.stepwise:StepPath"


def _without_functions(memory: Any, keep_data: bool) -> Any:
    recorded = {key: None if key[0] == "function" else v for key, v in memory.recorded.items()}
    return replace(memory, recorded=recorded)


def _with_paths(dmr: Any, keep_data: bool) -> Any:
    """A large dmr keeps its data and refits its paths when asked. A file has the paths instead."""
    return dmr.with_paths() if keep_data else dmr


FIT = "record call "
CALL = "function arguments outside inputs "
ESTIMATED = FIT + "solution is_weighted has_offset_argument offset_text *_trials:[n] "
FIGURES = "dispersion null_deviance _log_likelihood"
PATH_FIT = FIT + "family path _sample *_offset settings "
CURVE = FIT + "_fit _folds _mean:f8[t] _error:f8[t] "
STRUCTURE = "grown risk:f8[m] value:[m] shares:f8[m,k] "
SINGLE_TREE = FIT + "structure wording cases control "
SCORES = "*predicted *votes err_rate confusion mse rsq "

# fmt: off
TABLE = [
    # What every fit has.
    Stored("left_out", "fits.stand_ins:LeftOut", "shape", check=checks.left_out),
    Stored("function", "fits.stand_ins:NamedFunction", "name is_ours label"),
    Stored("other_fit", "base.results:Result", ""),
    Stored("call", "fits.call:Call", CALL),
    Stored("record", "fits.record:Record",
           "blueprint classes y_name *rows:i[n] *index dropped *padding", check=checks.record),
    Stored("padding", "design.selection:Padding", "labels complete:i[n]"),
    Stored("classes", "design.responses:Classes", "dtype present:i[k]", check=checks.classes),
    Stored("blueprint", "design.blueprint:Blueprint",
           "labels coding keeps_missing allows_sparse named formula intercept terms variables "
           "offsets memory is_sparse prefix response response_memory empty_response numbered fills",
           check=checks.blueprint),
    Stored("part", "design.columns:Part", "variable code"),
    Stored("variable", "design.variables:Variable",
           "label node kind levels ordered blank_levels starts_with_missing contrasts",
           check=checks.variable),
    Stored("contrasts", "base.contrasts:Contrasts", "levels coding suffixes"),
    Stored("memory", "design.evaluation:Memory",
           "inputs recorded not_row_wise clocks orders groups", replaced=_without_functions),
    Stored("clock", "base.times:Clock", "is_duration unit zone"),
    Stored("timed", "design.timing:Timed", "numbers clock"),
    Stored("powers", "design.polynomials:Powers", "degree polynomials", check=checks.powers),
    Stored("polynomials", "design.polynomials:Polynomials", "center constant recurrence:f8[]"),
    Stored("splines", "design.splines:Splines",
           "knots:f8[k] Boundary_knots:f8[2] degree intercept is_natural", check=checks.spline),
    Stored("family", "base.families:Family", "family link parameters", check=checks.family),
    Stored("folds", "resample.folds:Folds", "*codes:i[n] count stratified", check=checks.folds),

    # Regressions.
    Stored("lm", "models.glm.results:LmFit", ESTIMATED, FIGURES, checks.regression, "lm"),
    Stored("glm", "models.glm.results:GlmFit", ESTIMATED, FIGURES, checks.regression, "glm"),
    Stored("glm_nb", "models.negative_binomial:NegbinFit", ESTIMATED + "theta SE_theta",
           FIGURES, checks.regression, "glm_nb"),
    Stored("doubleML", "models.double_ml:DoubleMlFit", ESTIMATED + "*_x _folds _controls",
           FIGURES, checks.regression, "doubleML"),
    Stored("ivreg", "models.glm.ivreg:IvFit",
           ESTIMATED + "instrument_blueprint endogenous:i[e] *_regressors:f8[n,p] "
           "*_instruments:f8[n,q] *_link:f8[n]", "dispersion", checks.regression, "ivreg"),
    Stored("solution", "solvers.glm.fitting:Solution",
           "basis whole problem *used:i[n] point coefficients:f8[r] root effects:f8[] "
           "iterations converged separated"),
    Stored("basis", "solvers.glm.basis:Basis",
           "intercept centre:f8[c] kept:i[r] aliased:i[a] aliases:f8[] slack:f8[]"),
    Stored("split_basis", "solvers.glm.split_basis:SplitBasis",
           "intercept centre:f8[c] kept:i[r] aliased:i[a] places:i[d] probes:f8[w,2] slack:f8[2]",
           check=checks.split_basis),
    Stored("split_columns", "solvers.glm.split:SplitColumns",
           "dense:f8[n,d] places:i[d] sparse:f8[n,r]", check=checks.split_columns),
    Stored("root", "solvers.glm.root:Root", "general:f8[r,g] absorbed:i[a] scales:f8[a]",
           check=checks.root),
    Stored("glm_rows", "solvers.glm.scoring:Problem",
           "*z:f8[n,r] *y:f8[n] *weights:f8[n] *offset:f8[n] family"),
    Stored("glm_point", "solvers.glm.scoring:Point", "beta:f8[r] *eta:f8[n] *mu:f8[n] deviance"),
    Stored("multinom", "models.multinom.results:MultinomFit",
           FIT + "basis estimate is_binomial has_offset_argument rows",
           "nobs", checks.multinom, "multinom"),
    Stored("multinom_estimate", "solvers.multinomial:Estimate",
           "beta:f8[k,r] root:f8[e,e] deviance iterations converged separated"),
    Stored("multinom_rows", "models.multinom.results:Rows",
           "*z:f8[n,r] *shares:f8[n,k] *totals:f8[n] *offset:f8[n,k]"),
    Stored("regsubsets", "models.regsubsets.results:RegsubsetsFit",
           FIT + "_triangle _which:b[m,p] _rss:f8[m] intercept _forced _barred nbest method "
           "_weighted_rows", made_by="regsubsets"),
    Stored("triangle", "solvers.subsets.triangle:Triangle",
           "factor:f8[r,c] centre:f8[] total_weight tol"),

    # Penalised paths.
    Stored("gamlr", "models.gamlr:GamlrFit", PATH_FIT, check=checks.path_fit, made_by="gamlr"),
    Stored("cv_gamlr", "models.cv_gamlr:CvGamlrFit", CURVE, check=checks.curve, made_by="cv_gamlr"),
    Stored("glmnet", "models.glmnet.result:GlmnetFit", PATH_FIT + "_starts_empty *_weights:f8[n]",
           check=checks.path_fit, made_by="glmnet"),
    Stored("cv_glmnet", "models.cv_glmnet:CvGlmnetFit", CURVE + "type_measure *_held_out_links",
           check=checks.curve, made_by="cv_glmnet"),
    Stored("path", "solvers.path.result:Path",
           "lambdas:f8[t] intercepts:f8[] columns:i[c] values:f8[] ncol deviance:f8[t] "
           "null_deviance df:[t] nobs converged:b[t] separated passes", check=checks.path),
    Stored("path_sample", "solvers.path.result:Sample", "rows unit"),
    Stored("gamlr_settings", "solvers.path.gamlr:GamlrSettings",
           "family gamma varweight standardize nlambda lambda_start lambda_min_ratio tol maxit"),
    Stored("glmnet_settings", "solvers.path.glmnet:GlmnetSettings",
           "family alpha nlambda lambda_min_ratio penalty_factor lower_limits upper_limits "
           "standardize intercept grouped early_stop thresh maxit"),
    Stored("dmr", "models.dmr.result:DmrFit",
           FIT + "*mu:f8[n] exact _settings _selection _blocks *_source",
           check=checks.dmr, made_by="dmr", replaced=_with_paths),
    Stored("dmr_selection", "models.dmr.blocks:Selection",
           "segments:i[k] lambdas:f8[k] intercepts:f8[k] slopes:f8[p,k]"),
    Stored("dmr_block", "models.dmr.blocks:BlockFit",
           "columns selection converged separated paths *fold_codes penalties"),
    Stored("dmr_paths", "solvers.path.dmr:DmrPaths",
           "lambdas:f8[k,t] intercepts:f8[k,t] deviance:f8[k,t] df:[k,t] lengths:i[k] "
           "null_deviance:f8[k] segments_converged:b[k,t] separated:b[k] passes:[k] columns values "
           "ncol nobs sample held_out", check=checks.dmr_paths),

    # Other classifiers. The rows of knn3 are the model, so they are always kept.
    Stored("lda", "models.discriminant.linear:LdaFit",
           FIT + "groups _prior:f8[k] _directions:f8[p,r] svd:f8[r]", made_by="lda"),
    Stored("qda", "models.discriminant.quadratic:QdaFit",
           FIT + "groups _prior:f8[k] _spheres:f8[k,p,p] ldet:f8[k]", made_by="qda"),
    Stored("groups", "solvers.discriminant:Groups",
           "*codes:i[n] counts:i[k] *firsts:f8[k,p] *relative:f8[n,p] *relative_means:f8[k,p]",
           "means:f8[k,p] origin:f8[p] centres:f8[k,p]"),
    Stored("naiveBayes", "models.naive_bayes:NaiveBayesFit", FIT + "_counts:[k] _tables _levels",
           made_by="naiveBayes"),
    Stored("knn3", "models.knn.fit:Knn3Fit", FIT + "k use_all _x:f8[n,p] _codes:i[n]",
           check=checks.knn3, made_by="knn3"),

    # Trees.
    Stored("tree", "models.trees.tree:Tree", SINGLE_TREE + "split",
           check=tree_checks.single_tree, made_by="tree"),
    Stored("rpart", "models.trees.rpart_fit:Rpart", SINGLE_TREE + "method parms cptable",
           check=tree_checks.single_tree, made_by="rpart"),
    Stored("pruned_call", "models.trees.single:PrunedCall", CALL + "prunings"),
    Stored("tree_control", "models.trees.tree:TreeControl", "mincut minsize mindev",
           check=tree_checks.control),
    Stored("rpart_control", "models.trees.rpart_fit:RpartControl",
           "minsplit minbucket cp maxcompete maxsurrogate usesurrogate *xval surrogatestyle "
           "maxdepth", check=tree_checks.control),
    Stored("tree_structure", "models.trees.structure:Structure", STRUCTURE),
    Stored("rpart_structure", "models.trees.rpart_structure:RpartStructure",
           STRUCTURE + "complexity:f8[m] class_counts:f8[m,k] chances:f8[m]"),
    Stored("tree_wording", "models.trees.structure:Wording", "blueprint signs shared_digits:i[p]"),
    Stored("tree_cases", "models.trees.single:Cases", "*y:f8[n] *weights:f8[n] *nodes:i[n]"),
    Stored("grown", "solvers.trees.layout:Grown",
           "trees nodes:[m] class_weights:f8[m,k] splits:[m,s]", check=tree_checks.grown),
    Stored("trees", "solvers.trees.layout:Trees",
           "roots:i8[t] steps:[m] detours:[d] surrogates:[r,s] levels:i4[e] n_levels:i8[p]",
           check=tree_checks.trees),
    Stored("randomForest", "models.trees.forest_fit:RandomForest",
           FIT + SCORES + "type ntree mtry *y *oob_times importance importanceSD *localImportance "
           "*proximity *inbag test _forest _level_scores _cutoff *_oob_sums",
           check=tree_checks.random_forest, made_by="randomForest"),
    Stored("ranger", "models.trees.ranger_fit:Ranger",
           FIT + "treetype num_trees mtry min_node_size splitrule replace importance_mode "
           "prediction_error r_squared confusion_matrix variable_importance "
           "*variable_importance_local *inbag_counts _forest _level_scores *_oob_means:f8[n,k]",
           check=tree_checks.ranger, made_by="ranger"),
    Stored("forest_scores", "models.trees.forest_fit:ForestScores", SCORES),
    Stored("forest", "solvers.trees.forest:Forest",
           "trees value:f8[m] mixture:i4[c] shares:f8[s,k]", check=tree_checks.forest),
    Stored("gbm", "models.trees.gbm_fit:Gbm",
           FIT + "distribution n_trees interaction_depth n_minobsinnode shrinkage bag_fraction "
           "train_fraction nTrain cv_folds train_error valid_error oobag_improve cv_error "
           "_ensemble *_link *_cv_link _ranges _seen *_offset _needs_offset",
           check=tree_checks.gbm, made_by="gbm"),
    Stored("ensemble", "solvers.trees.boosting:Ensemble",
           "trees start:f8[k] value:f8[m] gain:f8[m] weight:f8[m]"),

    # Factors, topics and clusters. Distances and their tree are about the rows, and keep them.
    Stored("directions_fit", "models.text.directions_fit:DirectionsFit",
           FIT + "method _model _validation *_scores:f8[n,k] *_y:f8[n]", "_r_squared:f8[k]",
           checks.directions, "pls pcr"),
    Stored("directions", "solvers.directions:Directions",
           "centres:f8[p] loadings:f8[p,k] mean slopes:f8[k]"),
    Stored("directions_validation", "models.text.directions_fit:Validation",
           "folds mean:f8[k] error:f8[k]"),
    Stored("topics", "models.text.topics:TopicsFit",
           FIT + "_theta:f8[p,k] _shares:f8[p] _usage:f8[k] _factors shape objective "
           "*_omega:f8[n,k]", check=checks.topics, made_by="topics"),
    Stored("prcomp", "models.unsupervised.prcomp:PrcompFit",
           FIT + "sdev:f8[r] _rotation:f8[p,k] _center:f8[p] _scale:f8[p] total_variance "
           "*_scores:f8[n,k]", made_by="prcomp"),
    Stored("kmeans", "models.unsupervised.kmeans:KmeansFit",
           FIT + "_means:f8[k,p] _sizes:[k] _squares:f8[k] totss iter ifault *_labels:i[n]",
           check=checks.kmeans, made_by="kmeans"),
    Stored("dist", "models.unsupervised.distances:Dist",
           "values:f8[d] labels method diag upper dropped", check=checks.distances, made_by="dist"),
    Stored("hclust", "models.unsupervised.hclust:Hclust",
           "merge:i[m,2] height:f8[m] labels method dist_method",
           check=checks.hclust, made_by="hclust"),
]
# fmt: on

MODEL_NAMES = [name for stored in TABLE for name in stored.made_by.split()]
