"""R's glm and lm, and their families."""

from rstyle.models.glm.families import binomial, gaussian, poisson, quasibinomial, quasipoisson
from rstyle.models.glm.fitting import glm, lm

__all__ = ["binomial", "gaussian", "glm", "lm", "poisson", "quasibinomial", "quasipoisson"]
