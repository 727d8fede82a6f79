"""The two smooth rivals of a mask on one variable: a penalised spline and a small neural net.

Both learn from neighbouring values pooled into a bounded number of points, so every row counts and a million
cost little more than a thousand.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varsmith.masks.one_variable import Observations
from varsmith.stats.arrays import Floats
from varsmith.stats.glm import Moments
from varsmith.stats.splines import UNPENALISED, SmoothFit, Spline, fit_smooth

MAX_GAM_DF = 30
_SPLINE_POINTS, _NET_POINTS = 2000, 300
_KNOTS = 40
_RESTARTS = 4


@dataclass(frozen=True)
class Gam:
    """A smoothing spline on the scale of the link."""

    spline: Spline
    fit: SmoothFit

    @classmethod
    def of(cls, rows: Observations, df: float | None) -> "Gam":
        """`df` leaves out the intercept, so 1 is a line. None chooses it by restricted likelihood."""
        family, points = rows.family, rows.points.pooled(rows.points.grid(_SPLINE_POINTS))
        x, y, weight = points.as_rows(family.binary)
        spline = Spline.through(points.x, _KNOTS)
        design = _design(spline, x)
        scatter = 0.0 if family.binary else points.scatter

        def visit(beta: Floats) -> Moments:
            m = Moments.of(design, beta, family, y, weight, 0.0)
            return replace(m, deviance=m.deviance + scatter, pearson=m.pearson + scatter, rows=len(rows))

        start = np.zeros(design.shape[1])
        start[0] = family.constant(y, weight, np.zeros(len(y)))
        groups = np.where(np.arange(len(start)) < 2, UNPENALISED, 0)
        total = None if df is None else df + 1
        return cls(spline, fit_smooth(visit, start, family, groups, total, unit_weight=rows.weight.mean()))

    @property
    def df(self) -> float:
        return self.fit.degrees_of_freedom - 1

    def linear(self, x: Floats) -> Floats:
        return self.spline.curve(x, self.fit.beta[1:]) + self.fit.beta[0]

    def standard_error(self, x: Floats) -> Floats:
        design = _design(self.spline, x)
        return np.sqrt(np.maximum(((design @ self.fit.covariance) * design).sum(axis=1), 0))


def _design(spline: Spline, x: Floats) -> Floats:
    return np.column_stack((np.ones(len(x)), spline.basis(x)))


@dataclass(frozen=True)
class Net:
    """One hidden layer on a scaled variable: the best of several starts by its training loss."""

    network: Any
    x_scaling: tuple[float, float]
    y_scaling: tuple[float, float]

    @classmethod
    def of(cls, rows: Observations, hidden: int, seed: int) -> "Net":
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        binary = rows.family.binary
        x, y, weight = rows.points.pooled(rows.points.grid(_NET_POINTS)).as_rows(binary)
        x_scaling, y_scaling = _scaling(rows.x), (0.0, 1.0) if binary else _scaling(rows.y)
        inputs, targets = _scaled(x, x_scaling)[:, None], (y - y_scaling[0]) / y_scaling[1]
        networks = [
            (MLPClassifier if binary else MLPRegressor)(
                hidden_layer_sizes=(hidden,),
                activation="tanh",
                solver="lbfgs",
                alpha=0.1,
                max_iter=150,
                tol=1e-5,
                random_state=int(state),
            )
            for state in np.random.default_rng(seed).integers(2**31, size=_RESTARTS)
        ]
        for network in networks:
            network.fit(inputs, targets, sample_weight=weight * len(rows) / weight.sum())
        return cls(min(networks, key=lambda network: network.loss_), x_scaling, y_scaling)

    def linear(self, x: Floats) -> Floats:
        (into, out_of), (hidden_bias, bias) = self.network.coefs_, self.network.intercepts_
        output = np.tanh(_scaled(x, self.x_scaling)[:, None] * into + hidden_bias) @ out_of[:, 0] + bias
        return self.y_scaling[0] + self.y_scaling[1] * output


def _scaling(values: Floats) -> tuple[float, float]:
    """A mean and a standard deviation that one outlier can't set."""
    inner = np.clip(values, *np.quantile(values, [0.01, 0.99], method="nearest"))
    inner = inner if np.ptp(inner) > 0 else values
    return float(inner.mean()), float(inner.std()) or 1.0


def _scaled(x: Floats, scaling: tuple[float, float]) -> Floats:
    return np.clip((x - scaling[0]) / scaling[1], -20, 20)
