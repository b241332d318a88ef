"""Penalised regression paths: one solver, under gamlr's, glmnet's and dmr's conventions."""

from rstyle.solvers.path.dmr import DmrDesign, DmrPaths, fit_dmr, prepare_dmr, refine_dmr
from rstyle.solvers.path.gamlr import GamlrSettings, gamlr_lambdas, gamlr_path
from rstyle.solvers.path.glmnet import GlmnetSettings, glmnet_path
from rstyle.solvers.path.result import Path, mean_deviance

__all__ = [
    "DmrDesign",
    "DmrPaths",
    "GamlrSettings",
    "GlmnetSettings",
    "Path",
    "fit_dmr",
    "gamlr_lambdas",
    "gamlr_path",
    "glmnet_path",
    "mean_deviance",
    "prepare_dmr",
    "refine_dmr",
]
