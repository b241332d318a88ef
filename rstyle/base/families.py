"""R's families, kept away from overflow."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rstyle.base.links import LINKS

# The first link of each family is its default, and the canonical one.
FAMILY_LINKS = {
    "gaussian": ("identity", "log"),
    "binomial": ("logit", "probit", "cloglog", "log"),
    "poisson": ("log", "identity", "sqrt"),
}
EPSILON = float(np.finfo(float).eps)
# Stands for 0 under a logarithm. Over any mean within the limits, it is still a normal number.
NEARLY_ZERO = 1e-150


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
        return self.link == FAMILY_LINKS[self.distribution][0]

    @property
    def is_linear(self) -> bool:
        return self.family == "gaussian" and self.link == "identity"

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated; otherwise it is 1."""
        return self.family not in ("binomial", "poisson")

    @property
    def limits(self) -> tuple[float, float] | None:
        return LINKS[self.link].limits

    def is_limited(self, eta: np.ndarray) -> bool:
        """Whether some of the vector `eta` is beyond the link's limits."""
        limits = self.limits
        return limits is not None and (
            eta[eta.argmin()] < limits[0] or eta[eta.argmax()] > limits[1]
        )

    def limited(self, eta: np.ndarray) -> np.ndarray:
        """`eta` within the link's limits."""
        limits = self.limits
        return eta if limits is None else np.minimum(np.maximum(eta, limits[0]), limits[1])

    def linkfun(self, mu: np.ndarray) -> np.ndarray:
        """The linear predictor at the means `mu`. A mean of 0 or 1 gives a finite one."""
        if self.limits is not None:
            mu = np.maximum(mu, NEARLY_ZERO)
        if self.distribution == "binomial":
            mu = np.minimum(mu, 1 - EPSILON)
        return LINKS[self.link].forward(mu)

    def linkinv(self, eta: np.ndarray) -> np.ndarray:
        """The means at the linear predictor `eta`."""
        return LINKS[self.link].inverse(self.limited(eta))

    def mu_eta(self, eta: np.ndarray) -> np.ndarray:
        """The derivative of the mean by the linear predictor."""
        return LINKS[self.link].slope(self.limited(eta))

    def variance(self, mu: np.ndarray) -> np.ndarray:
        """The variance at the means `mu`, for a dispersion of 1."""
        if self.distribution == "binomial":
            return mu * self._failure_rate(mu)
        return np.abs(mu) if self.distribution == "poisson" else np.ones_like(mu)

    def variance_slope(self, mu: np.ndarray) -> np.ndarray | float:
        """The derivative of `variance`."""
        if self.distribution == "binomial":
            return 1 - 2 * mu
        return float(self.distribution == "poisson")

    def _failure_rate(self, mu: np.ndarray) -> np.ndarray:
        """Only the log link's limits let a probability round to 1."""
        return np.maximum(1 - mu, EPSILON) if self.link == "log" else 1 - mu

    def unit_deviances(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """Each row's deviance, for a weight of 1."""
        if self.distribution == "gaussian":
            return np.square(y - mu)
        if self.distribution == "poisson":
            return 2 * (_log_ratio(y, mu) - (y - mu))
        return 2 * (_log_ratio(y, mu) + _log_ratio(1 - y, self._failure_rate(mu)))

    def deviance(
        self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray, is_binary: bool = False
    ) -> float:
        """With `is_binary`, each y is 0 or 1, and so a binomial row needs one logarithm."""
        if is_binary and self.link != "log":
            return -2 * float(weights.dot(np.log(np.abs(1 - y - mu))))
        return float(weights.dot(self.unit_deviances(y, mu)))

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
        if self.family == "poisson":
            return float(weights @ (special.xlogy(y, mu) - mu - special.gammaln(y + 1)))
        if self.family == "gaussian":
            if not (deviance := self.deviance(y, mu, weights)):
                return np.inf
            spread = np.log(2 * np.pi * deviance / len(y))
            return float(np.log(weights).sum() - len(y) * (spread + 1)) / 2
        # A perfect fit has a likelihood of 1 in the rows that are all successes or all failures.
        (mixed,) = (y * (1 - y)).nonzero()
        deviance = self.deviance(y, mu, weights, is_binary=not len(mixed))
        if not len(mixed):
            return -deviance / 2
        shares, size = y[mixed], (weights if trials is None else trials)[mixed]
        perfect = special.gammaln(size + 1)
        for share in (shares, 1 - shares):
            perfect += size * share * np.log(share) - special.gammaln(size * share + 1)
        return float(weights[mixed] / size @ perfect - deviance / 2)


def _log_ratio(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """y log(y / mu), which is 0 where y is."""
    return y * np.log(np.maximum(y, NEARLY_ZERO) / mu)
