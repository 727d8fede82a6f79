"""The folds' paths and the whole sample's, moved together and compared on the rows that each didn't train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from varsmith.engines.study import Sample
from varsmith.masks.atoms import Atoms
from varsmith.masks.path import Path, Problem, Solution, Strictness
from varsmith.masks.slots import Slotted
from varsmith.stats.arrays import Bools, Floats
from varsmith.stats.families import Family
from varsmith.stats.folds import Folds
from varsmith.stats.threads import map_for

T = TypeVar("T")

_WORTH_THREADS = 10_000  # rows


@dataclass(frozen=True)
class Stop:
    """Where every path stood at one time."""

    strictness: Strictness
    solutions: list[Solution]
    allowed: list[Bools]
    losses: Floats  # each row's deviance under the path that didn't train on it
    loss: float


class Rounds:
    def __init__(
        self, candidates: Sequence[Slotted], handicaps: Floats, sample: Sample, folds: Folds, family: Family
    ) -> None:
        """`handicaps` has a row for each round and then for the whole sample, as `Path` takes it."""
        self.sample, self.family = sample, family
        mu = family.mean(family.constant(sample.y, sample.weight, sample.offset) + sample.offset)
        information, residual = sample.weight * family.information(mu), sample.weight * family.residual(sample.y, mu)
        squares = max(float(residual @ residual), 1e-300)
        self.dispersion = squares / float(information.sum())
        # The variance of an estimate from all the development rows, over that of one from the sample.
        self.variance_ratio = float(residual @ (residual / sample.inflation)) / squares
        self.atoms = Atoms(candidates, information / self.dispersion)
        problem = Problem(self.atoms, family, sample.y, sample.weight / self.dispersion, sample.offset)
        trains, self.tests = zip(*map(folds.rows, range(folds.rounds)), strict=True)
        trains = (*trains, np.ones(len(mu), bool))
        self.paths = [Path(problem, *pair) for pair in zip(trains, handicaps, strict=True)]
        self.whole = self.paths[-1]
        tested = sample.weight * np.any(self.tests, axis=0)
        self.shares = tested / tested.sum()
        distinct, accounts = np.unique(sample.account, return_inverse=True)
        self._accounts = accounts if len(distinct) < len(accounts) else None

    def each(self, function: Callable[[Path], T]) -> list[T]:
        spread = map_for(len(self.sample.y), _WORTH_THREADS)
        return list(spread(function, self.paths[::-1]))[::-1]  # The whole sample takes longest, so it starts first.

    def stop(self, strictness: Strictness) -> Stop:
        losses = np.select(self.tests, [path.deviance for path in self.paths[:-1]])
        solutions, allowed = [path.solution for path in self.paths], [path.allowed for path in self.paths]
        return Stop(strictness, solutions, allowed, losses, float(self.shares @ losses))

    def go(self, strictness: Strictness, most_steps: int = 1) -> Stop:
        self.each(lambda path: path.solve(strictness, most_steps))
        return self.stop(strictness)

    def return_to(self, stop: Stop) -> None:
        def back(path: Path) -> None:
            at = self.paths.index(path)
            if path.solution is not stop.solutions[at]:
                path.allowed = stop.allowed[at]
                path.resume(stop.solutions[at])

        self.each(back)

    def error(self, differences: Floats) -> float:
        """The standard error of the mean of rows' paired differences."""
        parts = self.shares * (differences - self.shares @ differences)
        return float(np.linalg.norm(parts if self._accounts is None else np.bincount(self._accounts, parts)))
