"""Totals by fold and bin, from which every window's score is worked out.

A histogram has two lanes. The first is the bin's weight, and the second its weighted outcome.
"""

import numpy as np

from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.grid import BINS, NO_VALUE, Codes
from varsmith.stats.jit import kernel
from varsmith.stats.lanes import add_at, load


@kernel
def tally(codes: Codes, cell: Ints, lanes: Floats, histogram: Floats) -> None:
    """Add each row's lanes to `histogram[cell, code]`. `cell` is unsigned."""
    for i in range(len(codes)):
        add_at(histogram, np.uint64(cell[i]) * np.uint64(BINS) + np.uint64(codes[i]), load(lanes, i, 2))


@kernel
def _equal_frequency(weights: Floats, bins: int, ends: Bools) -> None:
    """Mark the fine bins that end a coarse one: nearest each quantile, and on both sides of a spike."""
    total, used, top = 0.0, 0, 0
    for j in range(NO_VALUE):
        ends[j] = False
        if weights[j] > 0:
            total, used, top = total + weights[j], used + 1, j
    size = total / bins
    before, previous, quantile = 0.0, -1, 1
    for j in range(top + 1):
        if weights[j] <= 0:
            continue
        alone = used <= bins or weights[j] >= size
        opens, ends[j] = alone, alone
        while quantile < bins and quantile * size <= before + weights[j]:
            if quantile * size - before < weights[j] / 2:
                opens = True
            else:
                ends[j] = True
            quantile += 1
        if opens and previous >= 0:
            ends[previous] = True
        before, previous = before + weights[j], j
    ends[top] = False


@kernel
def coarsen(histograms: Floats, trains: Bools, tests: Bools, bins: int) -> tuple[Floats, Floats, Ints]:
    """For each candidate and round, learn equal-frequency bins on the training cells and apply them to both.

    Returns the training and test totals as (candidate, round, bin, lane), where bin 0 holds the rows with no
    value, and each fine bin's coarse one as (candidate, round, fine bin).
    """
    candidates, cells = histograms.shape[:2]
    rounds, slots = len(trains), min(2 * bins + 2, BINS)
    totals = np.zeros((2, candidates, rounds, slots, 2))
    coarse = np.zeros((candidates, rounds, BINS), np.uint8)
    flat = histograms.reshape(candidates, cells, 2 * BINS)
    sums, ends, widest = np.empty((2, 2 * BINS)), np.zeros(BINS, np.bool_), 1
    for c in range(candidates):
        for r in range(rounds):
            for side in range(2):
                fine, members = sums[side], trains[r] if side == 0 else tests[r]
                for j in range(2 * BINS):
                    fine[j] = 0.0
                for cell in range(cells):
                    if members[cell]:
                        counts = flat[c, cell]
                        for j in range(2 * BINS):
                            fine[j] += counts[j]
            _equal_frequency(sums[0, ::2], bins, ends)
            slot = 1
            for j in range(BINS):
                if j == NO_VALUE:
                    widest, slot = max(widest, slot), 0
                coarse[c, r, j] = slot
                for side in range(2):
                    totals[side, c, r, slot, 0] += sums[side, 2 * j]
                    totals[side, c, r, slot, 1] += sums[side, 2 * j + 1]
                slot += ends[j]
    return totals[0, :, :, : widest + 1], totals[1, :, :, : widest + 1], coarse


@kernel
def influences(codes: Codes, lanes: Floats, slopes: Floats) -> Floats:
    """How much each row moves each candidate's score, given its slopes as (candidate, fine bin, lane)."""
    result = np.empty(codes.shape, np.float32)
    for c in range(len(codes)):
        own, slope, out = codes[c], slopes[c], result[c]
        for i in range(len(own)):
            out[i] = slope[own[i], 0] * lanes[i, 0] + slope[own[i], 1] * lanes[i, 1]
    return result
