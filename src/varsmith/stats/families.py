"""GLM families: the link, the loss, and the loss's first two derivatives."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from varsmith.stats.arrays import Floats

FamilyName = Literal["binomial", "gaussian", "poisson", "gamma", "tweedie"]
Link = Literal["logit", "identity", "log"]

# The linear predictor is held within these limits, so a probability is never 0 or 1 nor a mean infinite.
LINK_LIMITS: dict[Link, float] = {"logit": 35.0, "log": 200.0}
_POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0}


@dataclass(frozen=True)
class Family:
    """A family with its usual link: logit for binomial, identity for Gaussian and log for the rest."""

    name: FamilyName
    tweedie_power: float = 1.5

    @property
    def link(self) -> Link:
        return "logit" if self.name == "binomial" else "identity" if self.name == "gaussian" else "log"

    @property
    def binary(self) -> bool:
        return self.name == "binomial"

    @property
    def power(self) -> float:
        """The variance is the mean to this power (not for binomial)."""
        return _POWERS.get(self.name, self.tweedie_power)

    @property
    def has_dispersion(self) -> bool:
        return self.name not in ("binomial", "poisson")

    @property
    def constant_information(self) -> bool:
        """Whether a row's weight in a Newton step is the same whatever its mean."""
        return self.name in ("gaussian", "gamma")

    def mean(self, eta: Floats) -> Floats:
        if self.link == "identity":
            return eta
        eta = np.clip(eta, -LINK_LIMITS[self.link], LINK_LIMITS[self.link])
        return 1 / (1 + np.exp(-eta)) if self.binary else np.exp(eta)

    def linear(self, mu: Floats) -> Floats:
        """The link function: the inverse of `mean`."""
        if self.link == "identity":
            return mu
        return np.log(mu / (1 - mu)) if self.binary else np.log(mu)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu) if self.binary else mu**self.power

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        """Each row's deviance: twice its loss against a perfect fit."""
        p = self.power
        if self.binary:
            return -2 * np.log(np.abs(1 - y - mu))
        if p == 0:
            return (y - mu) ** 2
        if p == 1:
            return 2 * (y * np.log(np.where(y > 0, y / mu, 1)) - y + mu)
        if p == 2:
            return 2 * (y / mu - np.log(y / mu) - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p))

    def residual(self, y: Floats, mu: Floats) -> Floats:
        """Minus the slope of half the deviance in the linear predictor."""
        return (y - mu) * mu ** (1 - self.power) if self.name in ("gamma", "tweedie") else y - mu

    def information(self, mu: Floats) -> Floats:
        """The expected curvature of half the deviance: the weight of iteratively reweighted least squares."""
        return mu ** (2 - self.power) if self.link == "log" else self.variance(mu)

    def constant(self, y: Floats, weight: Floats, offset: Floats) -> float:
        """The intercept of the model with no variables."""
        if self.link == "identity":
            return float(np.average(y - offset, weights=weight))
        if self.link == "log":
            exposure = np.exp(offset)
            return float(np.log(np.average(y / exposure, weights=weight * self.information(exposure))))
        intercept = float(self.linear(np.asarray(np.average(y, weights=weight))) - np.average(offset, weights=weight))
        for _ in range(50 if offset.any() else 0):
            mu = self.mean(intercept + offset)
            intercept += float(np.clip(weight @ (y - mu) / (weight @ self.information(mu)), -1, 1))
        return intercept
