"""Quantising a variable onto a label-free grid of round cuts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from varsmith.stats.arrays import Floats, Ints, read_only
from varsmith.stats.jit import kernel
from varsmith.stats.rounding import roundest

Codes = NDArray[np.uint8]

BINS = 256
NO_VALUE = BINS - 1
_CELLS = 4096
_CLOSEST, _EVEN = 4, 32  # Cells are even for 32 times the span of the 4 closest bins, and grow beyond.


def sorted_values(x: Floats) -> Floats:
    """In order, without the NaNs."""
    ordered = np.sort(x)
    return ordered[: ordered.searchsorted(np.nan)]


@kernel
def _close_bins(starts: Ints, size: int, least_rows: int, ranks: Ints) -> int:
    """Fill bins of `size` rows from runs of equal values. A run that large is a spike, and stands alone."""
    rows, count, last = starts[-1], 0, 0
    for i in range(1, len(starts) - 1):
        held = starts[i] - last
        full = held >= size or (held >= least_rows and starts[i + 1] - starts[i] >= size)
        if full and rows - starts[i] >= least_rows:
            last = ranks[count] = starts[i]
            count += 1
    return count


@kernel
def _apart(below: float, above: float, usual: float) -> bool:
    """Whether two values differ by more than the rounding of a sum, as 0.3 and 0.1 + 0.2 don't."""
    return above - below > 2e-15 * max(abs(above), usual)


@kernel
def _round_target(below: float, above: float) -> float:
    """Just above the roundest number from `below` up to `above`: the same one if both are shifted or in other units."""
    noise = min(max(1e-9 * (above - below), 4e-15 * abs(above)), (above - below) / 8)
    coarsest = 10.0 ** (np.floor(np.log10(above - below + 2 * noise)) + 1)
    for parts in (1, 2, 10, 20, 100):
        step = coarsest / parts
        value = np.floor(((below + above) / 2 - noise) / step + 0.5) * step + noise
        if below <= value < above:
            return value
    return below


@kernel
def fine_grid(ordered: Floats, most_bins: int, least_rows: int) -> tuple[Floats, Floats]:
    """Cuts into bins (lower, upper] of about equal rows, and beside each the knot at which a shape may bend.

    A cut is clear of every observed value. Its knot splits the rows alike, and may be an observed value.
    """
    rows = len(ordered)
    starts = np.zeros(rows + 2, np.int64)
    runs = 1
    usual = ordered[rows - 1 - rows // 10] - ordered[rows // 10] if rows else 0.0
    for i in range(1, rows):
        starts[runs] = i
        runs += _apart(ordered[i - 1], ordered[i], usual)
    starts[runs] = rows
    starts = starts[: runs + 1]
    ranks = np.zeros(runs + 1, np.int64)
    size = max(least_rows, runs // most_bins)
    count = _close_bins(starts, size, least_rows, ranks[1:])
    while count >= most_bins:
        size = max(size + 1, int(size * (count + 1) / most_bins))
        count = _close_bins(starts, size, least_rows, ranks[1:])
    ranks[count + 1] = rows

    cuts, knots = np.empty(count), np.empty(count)
    slack = size // 3
    for j in range(count):
        rank = ranks[j + 1]
        first, last = rank - 1 - min(slack, (rank - ranks[j]) // 3), rank + min(slack, (ranks[j + 2] - rank) // 3)
        last = min(last, rows - 1)
        # Away from a spike, a cut may move by a third of a bin to reach a rounder number.
        if _apart(ordered[first], ordered[rank - 1], usual) and _apart(ordered[rank], ordered[last], usual):
            target = _round_target(ordered[first], ordered[last])
            moved = first + 1
            while ordered[moved] <= target:
                moved += 1
            rank = moved if _apart(ordered[moved - 1], ordered[moved], usual) else rank
        cuts[j] = roundest(ordered[rank - 1], ordered[rank], np.bool_(True))
        knots[j] = roundest(ordered[rank - 1], ordered[rank], np.bool_(False))
    return cuts, knots


def finest_cuts(x: Floats) -> Floats:
    """As many cuts as `quantise` takes, into bins of about equal rows."""
    return fine_grid(sorted_values(x), NO_VALUE, 1)[0]


def padded(cuts: Floats) -> Floats:
    """The form in which `quantise` takes at most 254 cuts."""
    table = np.full(BINS, np.inf)
    table[: len(cuts)] = cuts
    return table


@kernel
def _stretch(value: float, centre: float, width: float) -> Any:
    """A scale that never falls: even within `width` of the centre, and logarithmic beyond, as a float's bits are."""
    steps = np.float64(abs(value - centre) + width).view(np.int64) - np.float64(width).view(np.int64)
    return np.int64(steps if value > centre else -steps) >> 8  # so that a difference of two can't overflow


def quantise(x: Floats, table: Floats) -> Codes:
    """Each value's bin, or `NO_VALUE` for NaN."""
    return _quantise(read_only(x), table)


@kernel
def _quantise(x: Floats, table: Floats) -> Codes:
    # A value's cell says how many cuts lie wholly below it. That usually leaves one cut to compare it with, however
    # skewed the values, because the cells are narrowest where the cuts are closest.
    cuts, count = np.empty(2 * BINS), 0
    for j in range(len(cuts)):
        cuts[j] = table[min(j, BINS - 1)]
        count += cuts[j] < np.inf
    centre, width, reach = cuts[0] if count else 0.0, 1e300, min(_CLOSEST, count - 1)
    for j in range(reach, count if count > 1 else 0):
        if _EVEN * (cuts[j] - cuts[j - reach]) < width:
            centre, width = cuts[j], _EVEN * (cuts[j] - cuts[j - reach])
    lowest, coarseness = _stretch(min(cuts[0], centre), centre, width), 0
    while count and (_stretch(cuts[count - 1], centre, width) - lowest) >> coarseness >= _CELLS:
        coarseness += 1
    below, total, most = np.zeros(_CELLS, np.uint8), 0, 1
    for j in range(count):
        below[(_stretch(cuts[j], centre, width) - lowest) >> coarseness] += 1
    for cell in range(_CELLS):
        inside = below[cell]
        below[cell], total, most = total, total + inside, max(most, inside)

    codes, bins, top = np.empty(len(x), np.uint8), np.empty(512, np.uint32), int(np.log2(most + 0.5))
    for start in range(0, len(x), len(bins)):
        tile, out = x[start : start + len(bins)], codes[start : start + len(bins)]
        for i in range(len(tile)):
            bins[i] = min(max((_stretch(tile[i], centre, width) - lowest) >> coarseness, 0), _CELLS - 1)
        # A binary search, one level at a time over many rows: nothing branches, and no row waits for another.
        level = cuts[(1 << top) - 1 :]
        for i in range(len(tile)):
            first = below[bins[i]]
            bins[i] = first + (np.uint32(tile[i] > level[first]) << top)
        for shift in range(top - 1, -1, -1):
            level = cuts[(1 << shift) - 1 :]
            for i in range(len(tile)):
                bins[i] += np.uint32(tile[i] > level[bins[i]]) << shift
        for i in range(len(tile)):
            out[i] = np.uint8(bins[i]) if tile[i] == tile[i] else np.uint8(NO_VALUE)
    return codes
