"""Elastic-net paths under glmnet's conventions."""

from rstyle.models.glmnet.fit import GlmnetProblem, glmnet
from rstyle.models.glmnet.result import GlmnetFit

__all__ = ["GlmnetFit", "GlmnetProblem", "glmnet"]
