"""The rows of one variable and its outcome, and the folds that test a shape on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varsmith.errors import VarsmithError, counted, unknown
from varsmith.stats import folds
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.dealing import stratified
from varsmith.stats.families import Family
from varsmith.stats.points import Points

SCHEMES = ("shuffled", "blocked", "forward", "leave_one_out")
_MAX_FOLDS = 100
_MAX_LEFT_OUT = 1000


@dataclass(frozen=True)
class Observations:
    """Complete rows in their original order, with a Gaussian or a binomial outcome."""

    x: Floats
    y: Floats
    given_weight: Floats | None
    family: Family

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def weight(self) -> Floats:
        return np.ones(len(self)) if self.given_weight is None else self.given_weight

    @cached_property
    def points(self) -> Points:
        return Points.of(self.x, self.y, self.given_weight)

    def take(self, rows: Bools) -> "Observations":
        weight = None if self.given_weight is None else self.given_weight[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], given_weight=weight)

    def folds(self, scheme: str, count: int, seed: int) -> folds.Folds:
        if scheme not in SCHEMES:
            raise unknown("kind of folds", scheme, SCHEMES)
        if scheme == "leave_one_out":
            if len(self) > _MAX_LEFT_OUT:
                raise VarsmithError(
                    f"Leaving one row out at a time would fit each model {len(self):,} times. "
                    f"Use shuffled folds above {_MAX_LEFT_OUT:,} rows."
                )
            return folds.Folds.rotating(np.arange(len(self)), len(self))
        most = min(len(self) - (scheme == "forward"), _MAX_FOLDS)
        if not 2 <= count <= most:
            raise VarsmithError(f"cv is {count}. With {counted(len(self), 'row')}, choose 2 to {most} folds.")
        if scheme == "shuffled":
            strata = folds.outcome_strata(self.y, self.family.binary)
            cells = stratified(folds.mix(np.arange(len(self)), seed), strata, 0, count)
            return folds.Folds.rotating(cells, count)
        return (folds.blocked if scheme == "blocked" else folds.forward)(len(self), count)

    def losses(self, predicted: Floats) -> Floats:
        """Each row's deviance."""
        return self.family.deviance(self.y, predicted)

    def mean(self, values: Floats, clusters: Ints | None = None) -> tuple[float, float]:
        """The weighted mean of a value for each row, and its standard error if `clusters` are independent."""
        share = self.weight / self.weight.sum()
        mean = float(share @ values)
        parts = share * (values - mean)
        if clusters is not None:
            parts = np.bincount(np.unique(clusters, return_inverse=True)[1], parts)
        return mean, float(np.sqrt(parts @ parts * len(parts) / max(len(parts) - 1, 1)))
