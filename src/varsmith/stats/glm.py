"""Fitting a GLM by Newton steps, from summaries that add across batches of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.families import Family

Product = Callable[[Floats], Floats]

_MAX_STEPS = 60


@dataclass(frozen=True)
class Moments:
    """All that a Newton step needs to know of some rows, at given coefficients."""

    gram: Floats  # X'WX
    score: Floats  # X'r
    deviance: float
    pearson: float
    rows: int

    @classmethod
    def of(
        cls, design: Floats, beta: Floats, family: Family, y: Floats, weight: Floats, offset: Floats | float
    ) -> "Moments":
        """`design` has one row for each observation."""

        def gram(information: Floats) -> Floats:
            rooted = design * np.sqrt(information)[:, None]
            return rooted.T @ rooted

        return cls.at(design @ beta + offset, family, y, weight, gram, lambda residual: residual @ design)

    @classmethod
    def at(cls, eta: Floats, family: Family, y: Floats, weight: Floats, gram: Product, score: Product) -> "Moments":
        """For a design that isn't held: `gram` gives X'WX from the rows' W, and `score` X'r from their r."""
        mu = family.mean(eta)
        return cls(
            gram=gram(weight * family.information(mu)),
            score=score(weight * family.residual(y, mu)),
            deviance=float(weight @ family.deviance(y, mu)),
            pearson=float(weight @ ((y - mu) ** 2 / family.variance(mu))) if family.has_dispersion else 0.0,
            rows=int(np.count_nonzero(weight)),
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(mine + vars(other)[name] for name, mine in vars(self).items()))


@dataclass(frozen=True)
class Penalty:
    """What is added to half the deviance: `beta' ridge beta / 2 + lasso . |beta|`.

    `signs` holds a coefficient at or above zero (1), at or below it (-1), or leaves it free (0).
    """

    ridge: Floats | None = None
    lasso: Floats | None = None
    signs: Ints | None = None

    def cost(self, beta: Floats) -> float:
        ridge = 0.0 if self.ridge is None else beta @ self.ridge @ beta / 2
        lasso = 0.0 if self.lasso is None else self.lasso @ np.abs(beta)
        return float(ridge + lasso)

    def curvature(self, moments: Moments) -> Floats:
        return moments.gram if self.ridge is None else moments.gram + self.ridge

    def propose(self, moments: Moments, beta: Floats) -> Floats:
        """The best coefficients under the quadratic approximation of the deviance at `beta`."""
        curvature, score = self.curvature(moments), moments.score
        if self.lasso is None and self.signs is None:
            slope = score if self.ridge is None else score - self.ridge @ beta
            return beta + inverse(curvature) @ slope
        from varsmith.stats.quadratic import solve_lasso

        lasso = np.zeros(len(beta)) if self.lasso is None else self.lasso
        signs = np.zeros(len(beta), np.int8) if self.signs is None else self.signs.astype(np.int8)
        return solve_lasso(curvature, score + moments.gram @ beta, lasso, signs, beta)


@dataclass(frozen=True)
class GlmFit:
    """Coefficients, with the moments at which the steps stopped."""

    beta: Floats
    moments: Moments
    penalty: Penalty
    family: Family
    converged: bool

    @property
    def degrees_of_freedom(self) -> float:
        """The number of coefficients, or under a ridge penalty their effective number."""
        return float(np.sum(inverse(self.penalty.curvature(self.moments)) * self.moments.gram))

    @property
    def dispersion(self) -> float:
        if not self.family.has_dispersion:
            return 1.0
        return self.moments.pearson / max(self.moments.rows - self.degrees_of_freedom, 1)

    @property
    def covariance(self) -> Floats:
        return self.dispersion * inverse(self.penalty.curvature(self.moments))


def inverse(gram: Floats) -> Floats:
    """The pseudo-inverse of a Gram matrix, whatever the scales of its columns."""
    scale = np.sqrt(np.diag(gram))
    scale[scale == 0] = 1
    scales = np.outer(scale, scale)
    return np.linalg.pinv(gram / scales, rcond=1e-13, hermitian=True) / scales


def newton(
    visit: Callable[[Floats], Moments],
    start: Floats,
    family: Family,
    penalty: Penalty | None = None,
    tolerance: float = 1e-15,
) -> GlmFit:
    """Minimise the penalised deviance. `visit` makes one pass over the rows at the given coefficients.

    It stops when a step would gain less than `tolerance` of the deviance, after taking that step.
    """
    penalty = penalty or Penalty()
    beta, moments = start, visit(start)
    for _ in range(_MAX_STEPS):
        step = penalty.propose(moments, beta) - beta
        if step @ moments.gram @ step <= tolerance * moments.deviance + 1e-300:
            return GlmFit(beta + step, moments, penalty, family, converged=True)
        loss = moments.deviance / 2 + penalty.cost(beta)
        for length in 0.5 ** np.arange(20):  # A full step can overshoot, so halve it until the loss falls.
            with np.errstate(over="ignore", invalid="ignore"):
                trial = visit(beta + length * step)
            if trial.deviance / 2 + penalty.cost(beta + length * step) <= loss + 1e-13 * abs(loss):
                break
        else:
            return GlmFit(beta, moments, penalty, family, converged=True)
        beta, moments = beta + length * step, trial
    return GlmFit(beta, moments, penalty, family, converged=False)


def fit_glm(
    design: Floats,
    y: Floats,
    family: Family,
    weight: Floats | None = None,
    offset: Floats | None = None,
    penalty: Penalty | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-15,
) -> GlmFit:
    """Fit a design held in memory, whose first column is the intercept's ones."""
    weights = np.ones(len(y)) if weight is None else weight
    offsets = np.zeros(len(y)) if offset is None else offset
    if start is None:
        start = np.zeros(design.shape[1])
        start[0] = family.constant(y, weights, offsets)
    return newton(lambda beta: Moments.of(design, beta, family, y, weights, offsets), start, family, penalty, tolerance)
