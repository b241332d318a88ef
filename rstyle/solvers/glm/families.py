"""statsmodels' families and links under R's names, kept away from overflow."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

# The first link of each family is its default, and the canonical one.
LINKS = {
    "gaussian": ("identity", "log"),
    "binomial": ("logit", "probit", "cloglog", "log"),
    "poisson": ("log", "identity", "sqrt"),
}
STATSMODELS_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "sqrt": "Sqrt",
}
# Beyond these values of the link, a mean would round to 0 or 1, or its square would overflow.
LINK_LIMITS = {
    "logit": (-36.0, 36.0),
    "probit": (-8.1, 8.1),
    "cloglog": (-36.0, 3.58),
    "log": (-300.0, 300.0),
}


@cache
def _statsmodels_family(distribution: str, link: str) -> Any:
    from statsmodels.genmod import families

    chosen = getattr(families.links, STATSMODELS_LINKS[link])()
    return getattr(families, distribution.title())(chosen)


@dataclass(frozen=True, repr=False)
class Family:
    """A distribution for the response, and the link from its mean to the linear predictor."""

    family: str
    link: str

    def __repr__(self) -> str:
        return f"Family: {self.family}\nLink function: {self.link}"

    def __str__(self) -> str:
        return self.family if self.is_canonical else f'{self.family}(link = "{self.link}")'

    @property
    def distribution(self) -> str:
        return self.family.removeprefix("quasi")

    @property
    def is_canonical(self) -> bool:
        return self.link == LINKS[self.distribution][0]

    @property
    def is_linear(self) -> bool:
        return self.family == "gaussian" and self.link == "identity"

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated; otherwise it is 1."""
        return self.family not in ("binomial", "poisson")

    @property
    def statsmodels(self) -> Any:
        return _statsmodels_family(self.distribution, self.link)

    def is_limited(self, eta: np.ndarray) -> bool:
        limits = LINK_LIMITS.get(self.link)
        return limits is not None and bool(eta.min() < limits[0] or eta.max() > limits[1])

    def limited(self, eta: np.ndarray) -> np.ndarray:
        limits = LINK_LIMITS.get(self.link)
        return eta if limits is None else np.minimum(np.maximum(eta, limits[0]), limits[1])

    def linkfun(self, mu: np.ndarray) -> np.ndarray:
        """The linear predictor at the means `mu`."""
        return self.statsmodels.link(mu)

    def linkinv(self, eta: np.ndarray) -> np.ndarray:
        """The means at the linear predictor `eta`."""
        return self.statsmodels.link.inverse(self.limited(eta))

    def mu_eta(self, eta: np.ndarray) -> np.ndarray:
        """The derivative of the mean by the linear predictor."""
        return self.statsmodels.link.inverse_deriv(self.limited(eta))

    def variance(self, mu: np.ndarray) -> np.ndarray:
        """The variance at the means `mu`, for a dispersion of 1."""
        return self.statsmodels.variance(mu)

    def allows(self, eta: np.ndarray) -> bool:
        """Whether every mean is one that the distribution can have."""
        if self.distribution == "binomial" and self.link == "log":
            return bool(eta.max() < 0)
        return self.distribution != "poisson" or self.link == "log" or bool(eta.min() > 0)

    def starting_means(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The response, moved off the edge of what the link allows."""
        if self.distribution == "binomial":
            return (weights * y + 0.5) / (weights + 1)
        if self.distribution == "poisson":
            return y + 0.1
        return y if self.is_linear else np.where(y > 0, y, 0.1 * np.abs(y).mean() + 1e-100)

    def log_likelihood(
        self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray, trials: np.ndarray | None
    ) -> float:
        """`weights` are positive. They include the binomial `trials`, or stand for them."""
        if self.family != self.distribution:
            return np.nan
        if self.family == "binomial":
            counted = type(self.statsmodels)()
            counted.n = weights if trials is None else trials
            return float(counted.loglike(y, mu, weights / counted.n))
        if self.family == "poisson":
            return float(self.statsmodels.loglike(y, mu, weights))
        scale = self.statsmodels.deviance(y, mu, weights) / len(y)
        return float(self.statsmodels.loglike(y, mu, weights, scale=scale)) if scale else np.inf
