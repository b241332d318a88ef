"""Linear and quadratic discriminant analysis, as in R's MASS."""

from rstyle.models.discriminant.linear import lda
from rstyle.models.discriminant.quadratic import qda

__all__ = ["lda", "qda"]
