"""Hold-outs and folds. Every scheme returns a `Folds`, and none depends on the order of keyed rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from varsmith.stats.arrays import Bools, Floats, Ints

Hashes = NDArray[np.uint64]

HOLDOUT = -1
UNUSED = -2
_OUTCOME_BANDS = 5


@dataclass(frozen=True)
class Folds:
    """Each row's cell, and which cells each round of cross-validation trains and tests on.

    In v-fold cross-validation a cell is a fold. Forward-in-time schemes have further cells, which some
    rounds leave alone. Rows outside the development sample have the cell `HOLDOUT` or `UNUSED`.
    """

    cell: Ints
    trains: Bools  # rounds x cells
    tests: Bools  # rounds x cells

    @classmethod
    def rotating(cls, cell: Ints, count: int) -> "Folds":
        """Each cell is tested once, by a model trained on all the others."""
        own = np.eye(count, dtype=bool)
        return cls(cell, ~own, own)

    @property
    def rounds(self) -> int:
        return len(self.tests)

    @property
    def cells(self) -> int:
        return int(self.tests.shape[1])

    def rows(self, round_: int) -> tuple[Bools, Bools]:
        """The training rows and the test rows of one round."""
        # HOLDOUT and UNUSED index from the end, into the padding.
        train, test = (np.append(cells[round_], [False, False]) for cells in (self.trains, self.tests))
        return train[self.cell], test[self.cell]

    def merged(self, rounds: int) -> "Folds":
        """At most `rounds` rounds, each testing several neighbouring ones together."""
        groups = np.array_split(np.arange(self.rounds), min(rounds, self.rounds))
        trains = np.array([self.trains[g].all(axis=0) for g in groups])
        return Folds(self.cell, trains, np.array([self.tests[g].any(axis=0) for g in groups]))


def mix(values: Ints, seed: int) -> Hashes:
    """The project's fixed hash of 64-bit integers: SplitMix64's finaliser, offset by the seed."""
    z = values.astype(np.uint64)
    z += np.uint64((seed * 0xD1342543DE82EF95 + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    z ^= z >> np.uint64(31)
    return z


def band_ranks(rows: int) -> Ints:
    """The ranks of the values at which an outcome that isn't binary is cut into strata."""
    return ((rows - 1) * (np.arange(1, _OUTCOME_BANDS) / _OUTCOME_BANDS)).astype(int) if rows else np.empty(0, int)


def strata_at(y: Floats, edges: Floats | None) -> Ints:
    """The bands between `edges`, or with none the classes of a binary outcome."""
    return (y if edges is None else np.searchsorted(np.unique(edges), y)).astype(np.int8)


def outcome_strata(y: Floats, binary: bool) -> Ints:
    """The classes of a binary outcome, or a few bands of any other."""
    return strata_at(y, None if binary else np.sort(y)[band_ranks(len(y))])


def fold_ranks(sizes: Sequence[int], holdout: float, folds: int) -> list[Ints]:
    """For strata of these sizes, the rank at which each fold starts. The hold-out comes before the first."""
    ranks, start = [], 0
    for size in sizes:
        held = int(holdout * size + 0.5)
        rest = size - held
        # Left-over rows go to the folds in turn, across strata, so that no fold ends up empty.
        lengths = rest // folds + ((np.arange(folds) - start) % folds < rest % folds)
        start += rest % folds
        starts = held + np.cumsum(lengths) - lengths
        ranks.append(starts[starts < size])
    return ranks


def blocked(rows: int, folds: int) -> Folds:
    """Consecutive blocks of rows, each tested by a model of all the others."""
    return Folds.rotating((np.arange(rows) * folds // rows).astype(np.int8), folds)


def forward(rows: int, folds: int) -> Folds:
    """Consecutive blocks of rows, each but the first tested by a model of the blocks before it."""
    later, block = np.arange(1, folds + 1)[:, None], np.arange(folds + 1)
    return Folds(blocked(rows, folds + 1).cell, block < later, block == later)
