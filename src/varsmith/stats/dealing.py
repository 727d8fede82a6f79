"""Dealing rows into the hold-out, the folds and a sample, by their hashes."""

from collections.abc import Sequence

import numpy as np

from varsmith.stats.arrays import Bools, Floats, Ints, read_only
from varsmith.stats.folds import HOLDOUT, UNUSED, Hashes, fold_ranks
from varsmith.stats.jit import kernel
from varsmith.stats.lanes import add_at, pack

_TILE = 1024


def stratified(hashes: Hashes, strata: Ints, holdout: float, folds: int) -> Ints:
    """Cut each stratum at its own hash quantiles into the hold-out and the folds."""
    ordered = [np.sort(hashes[strata == stratum]) for stratum in range(int(strata.max(initial=0)) + 1)]
    ranks, cell = fold_ranks(list(map(len, ordered)), holdout, folds), np.zeros(len(hashes), np.int8)
    deal(hashes, strata, [own[at] for own, at in zip(ordered, ranks, strict=True)], cell)
    return cell


def deal(hashes: Hashes, strata: Ints, starts: Sequence[Hashes], cell: Ints) -> None:
    """Move the rows of cell 0 to their own, given the hash at which each fold of each stratum starts."""
    owners = np.repeat(np.arange(len(starts), dtype=np.int8), list(map(len, starts)))
    _deal(read_only(hashes), strata, np.concatenate(starts), owners, cell)


@kernel
def _deal(hashes: Hashes, strata: Ints, starts: Hashes, owners: Ints, cell: Ints) -> None:
    passed = np.empty(_TILE, np.int8)
    for first in range(0, len(cell), _TILE):
        own, stratum, out = hashes[first : first + _TILE], strata[first : first + _TILE], cell[first : first + _TILE]
        for i in range(len(out)):
            passed[i] = HOLDOUT
        for j in range(len(starts)):
            start, owner = starts[j], owners[j]
            for i in range(len(out)):
                passed[i] += (own[i] >= start) & (stratum[i] == owner)
        for i in range(len(out)):
            out[i] = passed[i] if out[i] == 0 else out[i]


@kernel
def cell_totals(cell: Ints, y: Floats, weight: Floats, cells: int) -> Floats:
    """Rows, weight, weighted outcome and events in `UNUSED`, `HOLDOUT` and each cell. No weights means ones."""
    totals = np.zeros((cells - UNUSED, 4))
    for i in range(len(cell)):
        w = weight[i] if len(weight) else 1.0
        add_at(totals, cell[i] - UNUSED, pack((1.0, w, w * y[i], np.float64(y[i] > 0))))
    return totals


@kernel
def drawn(hashes: Hashes, y: Floats, among: Bools, bar: int, event_bar: int) -> Ints:
    """The rows whose hash's low bits don't pass their bar. The high bits decide the folds."""
    rows, count = np.empty(len(hashes) + 1, np.int64), 0
    for i in range(len(hashes)):
        rows[count] = i
        count += among[i] & (np.uint32(hashes[i]) <= bar + (y[i] > 0) * (event_bar - bar))
    return rows[:count]
