"""R's families, kept away from overflow. A new one is a `Distribution` in DISTRIBUTIONS."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from rstyle.base.links import LINKS
from rstyle.base.magnitudes import extent

EPSILON = float(np.finfo(float).eps)
# Stands for 0 under a logarithm. Over any mean within the limits, it is still a normal number.
NEARLY_ZERO = 1e-150

Array = np.ndarray


class Distribution:
    """All that a fit needs to know of a response `y` with means `mu`, for a dispersion of 1."""

    # The first is the default.
    links: ClassVar[tuple[str, ...]]
    # The link, if there is one, under which the mean's derivative is the variance.
    canonical_link: ClassVar[str | None] = None
    # Means lie strictly between these.
    bounds: ClassVar[tuple[float, float]] = (0.0, np.inf)
    has_dispersion: ClassVar[bool] = False

    def can_give(self, y: Array) -> Array:
        return (self.bounds[0] <= y) & (y <= self.bounds[1])

    def variance(self, mu: Array) -> Array:
        raise NotImplementedError

    def variance_slope(self, mu: Array) -> Array | float:
        raise NotImplementedError

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        raise NotImplementedError

    def starting_means(self, y: Array, weights: Array) -> Array:
        """The response, moved off the edge of what the links allow."""
        raise NotImplementedError

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        """`weights` are positive. They include any binomial `trials`, or stand for them."""
        raise NotImplementedError


class Gaussian(Distribution):
    links = ("identity", "log")
    canonical_link = "identity"
    bounds = (-np.inf, np.inf)
    has_dispersion = True

    def variance(self, mu: Array) -> Array:
        return np.ones_like(mu)

    def variance_slope(self, mu: Array) -> float:
        return 0.0

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        return np.square(y - mu)

    def starting_means(self, y: Array, weights: Array) -> Array:
        return np.where(y > 0, y, 0.1 * np.abs(y).mean() + 1e-100)

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        if not (deviance := weights @ self.unit_deviances(y, mu)):
            return np.inf
        spread = np.log(2 * np.pi * deviance / len(y))
        return (np.log(weights).sum() - len(y) * (spread + 1)) / 2


class Binomial(Distribution):
    links = ("logit", "probit", "cloglog", "log")
    canonical_link = "logit"
    bounds = (0.0, 1.0)

    def variance(self, mu: Array) -> Array:
        return mu * _failure_rate(mu)

    def variance_slope(self, mu: Array) -> Array:
        return 1 - 2 * mu

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        failures, rates = 1 - y, _failure_rate(mu)
        if not np.count_nonzero(y * failures):  # Logarithms are much of a narrow fit's time.
            return -2 * np.log(y * mu + failures * rates)
        return 2 * (_log_ratio(y, mu) + _log_ratio(failures, rates))

    def starting_means(self, y: Array, weights: Array) -> Array:
        return (weights * y + 0.5) / (weights + 1)

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        # A perfect fit has a likelihood of 1 in the rows that are all successes or all failures.
        mixed = y * (1 - y) > 0
        shares, size = y[mixed], (weights if trials is None else trials)[mixed]
        perfect = special.gammaln(size + 1)
        for share in (shares, 1 - shares):
            perfect += size * share * np.log(share) - special.gammaln(size * share + 1)
        return weights[mixed] / size @ perfect - weights @ self.unit_deviances(y, mu) / 2


class Poisson(Distribution):
    links = ("log", "identity", "sqrt")
    canonical_link: ClassVar[str | None] = "log"

    def variance(self, mu: Array) -> Array:
        return np.abs(mu)

    def variance_slope(self, mu: Array) -> Array | float:
        return 1.0

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        return 2 * (_log_ratio(y, mu) - (y - mu))

    def starting_means(self, y: Array, weights: Array) -> Array:
        return y + 0.1

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        return weights @ (special.xlogy(y, mu) - mu - special.gammaln(y + 1))


class NegativeBinomial(Poisson):
    """Poisson counts whose rates vary as a gamma distribution with the shape `theta`."""

    canonical_link = None

    def __init__(self, theta: float) -> None:
        self.theta = theta

    def variance(self, mu: Array) -> Array:
        return np.abs(mu) * (1 + mu / self.theta)

    def variance_slope(self, mu: Array) -> Array:
        return 1 + 2 * mu / self.theta

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        size = y + self.theta
        # The logarithm of the larger over the smaller loses no digits, however far apart they are.
        growth = np.log1p(np.abs(y - mu) / (np.minimum(y, mu) + self.theta))
        return 2 * (_log_ratio(y, mu) - size * np.copysign(growth, y - mu))

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        theta = self.theta
        ways = -special.betaln(theta, y + 1) - np.log(theta + y)
        return weights @ (ways + special.xlogy(y, mu / (mu + theta)) - theta * np.log1p(mu / theta))


class Positive(Distribution):
    """Amounts above 0, whose variance is a power of their mean."""

    has_dispersion = True
    power: ClassVar[int]

    def can_give(self, y: Array) -> Array:
        return y > 0

    def variance(self, mu: Array) -> Array:
        return np.abs(mu) ** self.power

    def variance_slope(self, mu: Array) -> Array:
        return self.power * mu ** (self.power - 1)

    def starting_means(self, y: Array, weights: Array) -> Array:
        return y

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        """As in R, weights count as repeats here, and the dispersion is the mean deviance."""
        dispersion = np.average(self.unit_deviances(y, mu), weights=weights)
        if dispersion <= 0:
            return np.inf
        return weights @ (self.peak_log_density(y, dispersion) - 0.5)

    def peak_log_density(self, y: Array, dispersion: float) -> Array:
        """The log density of y, if its mean were y."""
        return -(np.log(2 * np.pi * dispersion) + self.power * np.log(y)) / 2


class Gamma(Positive):
    links = ("inverse", "identity", "log")
    power = 2

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        ratio = y / mu
        return 2 * (ratio - 1 - np.log(ratio))

    def peak_log_density(self, y: Array, dispersion: float) -> Array:
        if dispersion < 1e-4:  # Stirling's series, where the terms below would cancel.
            return super().peak_log_density(y, dispersion) - dispersion / 12
        shape = 1 / dispersion
        return shape * (np.log(shape) - 1) - special.gammaln(shape) - np.log(y)


class InverseGaussian(Positive):
    links = ("1/mu^2", "inverse", "identity", "log")
    power = 3

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        return np.square(y / mu - 1) / y


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "gaussian": Gaussian,
    "binomial": Binomial,
    "poisson": Poisson,
    "Gamma": Gamma,
    "inverse.gaussian": InverseGaussian,
    "Negative Binomial": NegativeBinomial,
}


@dataclass(frozen=True, repr=False)
class Family:
    """A distribution for the response, and the link from its mean to the linear predictor."""

    family: str
    link: str
    # The distribution's own arguments, if it has any.
    parameters: tuple[float, ...] = ()

    def __repr__(self) -> str:
        return f"Family: {self.family}\nLink function: {self.link}"

    def __str__(self) -> str:
        return self.family if self.has_default_link else f'{self.family}(link = "{self.link}")'

    @property
    def distribution(self) -> str:
        """The family's name, without "quasi" or its parameters."""
        return self.family.removeprefix("quasi").partition("(")[0]

    @cached_property
    def law(self) -> Distribution:
        return DISTRIBUTIONS[self.distribution](*self.parameters)

    @property
    def is_quasi(self) -> bool:
        return self.family.startswith("quasi")

    @property
    def has_default_link(self) -> bool:
        return self.link == self.law.links[0]

    @property
    def is_canonical(self) -> bool:
        return self.link == self.law.canonical_link

    @property
    def is_linear(self) -> bool:
        return self.family == "gaussian" and self.link == "identity"

    @property
    def has_dispersion(self) -> bool:
        """Whether the dispersion is estimated; otherwise it is 1."""
        return self.is_quasi or self.law.has_dispersion

    @property
    def limits(self) -> tuple[float, float] | None:
        return LINKS[self.link].limits

    @cached_property
    def link_bounds(self) -> tuple[float, float]:
        """The linear predictors between which the means are ones that the distribution can have."""
        if np.isinf(self.law.bounds).all():
            return self.law.bounds
        with np.errstate(divide="ignore"):
            ends = LINKS[self.link].forward(np.array(self.law.bounds))
        return ends.min(), ends.max()

    def allows(self, eta: Array) -> bool:
        low, high = extent(eta)
        return bool(self.link_bounds[0] < low and high < self.link_bounds[1])

    def limited(self, eta: Array) -> Array:
        """`eta` within the link's limits: itself, if it is so already."""
        if (limits := self.limits) is None:
            return eta
        low, high = extent(np.asarray(eta))
        return eta if limits[0] <= low and high <= limits[1] else np.clip(eta, *limits)

    def linkfun(self, mu: Array) -> Array:
        """The linear predictor at the means `mu`. A mean of 0 or 1 gives a finite one."""
        if self.limits is not None:
            mu = np.clip(mu, NEARLY_ZERO, self.law.bounds[1] - EPSILON)
        return LINKS[self.link].forward(mu)

    def linkinv(self, eta: Array) -> Array:
        """The means at the linear predictor `eta`."""
        return LINKS[self.link].inverse(self.limited(eta))

    def mu_eta(self, eta: Array) -> Array:
        """The derivative of the mean by the linear predictor."""
        return LINKS[self.link].slope(self.limited(eta))

    def variance(self, mu: Array) -> Array:
        """The variance at the means `mu`, for a dispersion of 1."""
        return self.law.variance(mu)

    def unit_deviances(self, y: Array, mu: Array) -> Array:
        """Each row's deviance, for a weight of 1."""
        return self.law.unit_deviances(y, mu)

    def deviance(self, y: Array, mu: Array, weights: Array) -> float:
        return float(weights @ self.unit_deviances(y, mu))

    def log_likelihood(self, y: Array, mu: Array, weights: Array, trials: Array | None) -> float:
        """The quasi families have none, and give NaN."""
        return np.nan if self.is_quasi else float(self.law.log_likelihood(y, mu, weights, trials))


def _failure_rate(mu: Array) -> Array:
    """The log link's limits let a probability round to 1."""
    return np.maximum(1 - mu, EPSILON)


def _log_ratio(y: Array, mu: Array) -> Array:
    """y log(y / mu), which is 0 where y is."""
    return y * np.log(np.maximum(y, NEARLY_ZERO) / mu)
