"""R's family functions, and reading the `family` argument."""

import functools
from collections.abc import Collection
from typing import Any

from rstyle.base.arguments import checked, choice
from rstyle.base.families import DISTRIBUTIONS, Family

# A family works out its bounds once, and a bootstrap's fits can share that.
_shared_family = functools.cache(Family)


def _family(name: str, link: Any) -> Family:
    links = DISTRIBUTIONS[name.removeprefix("quasi")].links
    return _shared_family(name, choice(f"The {name} link", link, links))


@checked
def gaussian(link: str = "identity") -> Family:
    """The family for a numeric response with constant variance.

    Args:
        link: "identity" or "log".

    Example:
        >>> from rstyle import *
        >>> fit = glm("Sales ~ Price", family=gaussian, data=data("Carseats"))
        >>> fit.family.link
        'identity'
    """
    return _family("gaussian", link)


@checked
def binomial(link: str = "logit") -> Family:
    """The family for two classes, or for successes out of a number of trials.

    Args:
        link: "logit", "probit", "cloglog" or "log".

    Example:
        >>> from rstyle import *
        >>> fit = glm("Default ~ age", family=binomial(link="probit"), data=data("credit"))
        >>> fit.family.link
        'probit'
    """
    return _family("binomial", link)


@checked
def poisson(link: str = "log") -> Family:
    """The family for counts.

    Args:
        link: "log", "identity" or "sqrt".

    Example:
        >>> from rstyle import *
        >>> fit = glm("HmRun ~ Hits", family=poisson, data=data("Hitters"))
        >>> fit.family.link
        'log'
    """
    return _family("poisson", link)


@checked
def quasibinomial(link: str = "logit") -> Family:
    """The binomial family with an estimated dispersion.

    Args:
        link: "logit", "probit", "cloglog" or "log".

    Example:
        >>> from rstyle import *
        >>> fit = glm("Hits / AtBat ~ Years", quasibinomial, data("Hitters"), weights="AtBat")
        >>> fit.family.link
        'logit'
    """
    return _family("quasibinomial", link)


@checked
def quasipoisson(link: str = "log") -> Family:
    """The poisson family with an estimated dispersion.

    Args:
        link: "log", "identity" or "sqrt".

    Example:
        >>> from rstyle import *
        >>> fit = glm("HmRun ~ Hits", family=quasipoisson, data=data("Hitters"))
        >>> fit.family.link
        'log'
    """
    return _family("quasipoisson", link)


@checked
def Gamma(link: str = "inverse") -> Family:
    """The family for positive amounts whose standard deviation is in proportion to their mean.

    Args:
        link: "inverse", "identity" or "log".

    Example:
        >>> from rstyle import *
        >>> fit = glm("Salary ~ Hits", family=Gamma(link="log"), data=data("Hitters"))
        >>> fit.family.link
        'log'
    """
    return _family("Gamma", link)


@checked
def inverse_gaussian(link: str = "1/mu^2") -> Family:
    """The family for positive amounts whose variance is in proportion to their mean cubed.

    Args:
        link: "1/mu^2", "inverse", "identity" or "log".

    Example:
        >>> from rstyle import *
        >>> fit = glm("mpg ~ weight", family=inverse_gaussian, data=data("Auto"))
        >>> fit.family.link
        '1/mu^2'
    """
    return _family("inverse.gaussian", link)


FAMILIES = {
    function.__name__: function
    for function in (gaussian, binomial, poisson, quasibinomial, quasipoisson)
} | {"Gamma": Gamma, "inverse_gaussian": inverse_gaussian, "inverse.gaussian": inverse_gaussian}


def is_family(value: Any) -> bool:
    return isinstance(value, str | Family) or any(value is known for known in FAMILIES.values())


def as_family(value: Any) -> Family:
    """A family from its name, its function, or the function's result."""
    if isinstance(value, Family):
        return value
    if is_family(value) and callable(value):
        return value()
    return FAMILIES[choice("family", value, FAMILIES)]()


def family_name(value: Any, allowed: Collection[str]) -> str:
    """The `family` of a model that has only the default links, given in any of R's ways."""
    if is_family(value) and not isinstance(value, str):
        family = as_family(value)
        if not family.has_default_link:
            raise ValueError(f"This model has only the default link, not {family}. See glm.")
        value = family.family
    return choice("family", value, allowed)
