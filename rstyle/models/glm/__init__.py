"""R's glm and lm, and their families."""

from rstyle.models.glm.fitting import glm, lm
from rstyle.stats.families import binomial, gaussian, poisson, quasibinomial, quasipoisson

__all__ = ["binomial", "gaussian", "glm", "lm", "poisson", "quasibinomial", "quasipoisson"]
