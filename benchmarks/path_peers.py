"""R's glmnet and adelie on given λ values, and the objective that judges every answer."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse, special

from benchmarks.harness import run_r
from benchmarks.path_data import Matrix

# Our objective may exceed a peer's by this share of the null objective.
OBJECTIVE_MARGIN = 1e-6

GLMNET = """
suppressMessages(library(glmnet))
if (family == "multinomial") y <- factor(y)
seconds <- best_time(function() glmnet(
  x, y, family = family, alpha = alpha, lambda = lambdas, standardize = standardize,
  penalty.factor = factors, type.multinomial = if (grouped) "grouped" else "ungrouped"
), budget = 1)
tables <- coef(last_value)
if (!is.list(tables)) tables <- list(tables)
result <- list(seconds = seconds, segments = length(last_value$lambda),
  tables = unname(lapply(tables, function(b) list(i = b@i, p = b@p, x = b@x))))
"""


@dataclass(frozen=True)
class Answer:
    seconds: float
    # For each class, (1 + p, segments) with the intercept first.
    tables: list[sparse.csc_array]


@dataclass(frozen=True)
class Lasso:
    """One problem. `free` counts the unpenalised columns, which come first."""

    x: Matrix
    y: np.ndarray
    family: str
    alpha: float = 1.0
    grouped: bool = False
    standardize: bool = True
    free: int = 0
    factors: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "factors", 1.0 * (np.arange(self.x.shape[1]) >= self.free))

    def spreads(self) -> np.ndarray:
        if not self.standardize:
            return self.factors
        variances = (self.x * self.x).mean(axis=0) - self.x.mean(axis=0) ** 2
        return self.factors * np.sqrt(np.maximum(variances, 0))

    def objectives(self, tables: list[sparse.csc_array], lambdas: np.ndarray) -> np.ndarray:
        """Half the mean deviance plus the penalty, at each λ that the answer reached."""
        y, count = self.y[:, None], tables[0].shape[1]
        dense = np.array([table.toarray() for table in tables])
        links = np.array([self.x @ table[1:] + table[0] for table in dense])
        if self.family == "gaussian":
            losses = (links[0] - y) ** 2 / 2
        elif self.family == "binomial":
            losses = np.logaddexp(0, links[0]) - y * links[0]
        elif self.family == "poisson":
            losses = special.kl_div(y, np.exp(links[0]))
        else:
            losses = special.logsumexp(links, axis=0) - links[self.y, np.arange(len(y))]
        scaled = dense[:, 1:] * self.spreads()[:, None]
        l1 = np.linalg.norm(scaled, 2 if self.grouped else 1, axis=0).sum(axis=0)
        l2 = (scaled**2).sum(axis=(0, 1)) / (2 * y.std() if self.family == "gaussian" else 2)
        return losses.mean(axis=0) + lambdas[:count] * (self.alpha * l1 + (1 - self.alpha) * l2)

    def glmnet(self, lambdas: np.ndarray) -> Answer:
        result = run_r(
            GLMNET, x=self.x, y=self.y, family=self.family, alpha=self.alpha, grouped=self.grouped,
            standardize=self.standardize, factors=self.factors,
            lambdas=lambdas * self.factors.mean(),  # glmnet rescales the factors to a mean of 1.
        )  # fmt: skip
        shape = (self.x.shape[1] + 1, result["segments"])
        tables = [sparse.csc_array((t["x"], t["i"], t["p"]), shape) for t in result["tables"]]
        return Answer(result["seconds"], tables)

    def adelie(self, lambdas: np.ndarray) -> Answer | None:
        """None without --adelie, and for all but the plain lasso.

        Its multinomial is always grouped, and slower than glmnet's. It scales a ridge differently.
        """
        python = os.environ.get("RSTYLE_BENCH_ADELIE")
        if not python or self.family == "multinomial" or self.alpha < 1:
            return None
        x = self.x
        if isinstance(x, np.ndarray):
            design = {"x": x}
        else:
            design = {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape}
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in.npz"), Path(folder, "out.npz")
            given = {"y": self.y, "family": self.family, "lambdas": lambdas}
            np.savez(source, penalty=self.spreads(), **given, **design)
            script = Path(__file__).with_name("adelie_peer.py")
            subprocess.run([python, script, source, target], check=True)
            result = dict(np.load(target))
        table = sparse.csc_array(np.vstack([result["intercepts"], result["betas"].T]))
        return Answer(float(result["seconds"]), [table])
