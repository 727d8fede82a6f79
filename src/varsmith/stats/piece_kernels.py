"""Sums over rows for a design whose columns are straight lines within each of a variable's slots.

`slots` and `past` are (variable, row): the row's slot, and how far its value lies past that slot's origin. A kernel
reads them from row `first` on. Slots are numbered in one run over all the variables, and `lines` holds each column's
constant and slope in each, as (column, slot, 2).
"""

import numpy as np
from numpy.typing import NDArray

from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.jit import kernel
from varsmith.stats.lanes import add_at, pack

AllSlots = NDArray[np.uint32]

_TILE = 128


@kernel
def place(slot: Floats, x: Floats, origin: Floats, base: int, slots: AllSlots, past: Floats) -> None:
    """Fill in one variable, given each row's slot among its own, which begin at `base`."""
    for i in range(len(slot)):
        own = np.uint32(slot[i] if slot[i] == slot[i] else 0)
        slots[i], past[i] = base + own, x[i] - origin[own] if x[i] == x[i] else 0.0


@kernel
def add_lines(slots: AllSlots, past: Floats, first: int, line: Floats, total: Floats) -> None:
    """Add to each row's total the value of `line`, which is (slot, 2), in every variable."""
    for v in range(len(slots)):
        slot, x = slots[v, first:], past[v, first:]
        for i in range(len(total)):
            total[i] += line[slot[i], 0] + line[slot[i], 1] * x[i]


@kernel
def power_totals(slots: AllSlots, past: Floats, first: int, values: Floats, size: int) -> Floats:
    """In each slot, the totals of `values`, of `values * past` and of `values * past**2`, and the rows."""
    totals = np.zeros((size, 4))
    for i in range(len(values)):
        value, row = values[i], np.uint64(first + i)
        for v in range(len(slots)):
            x = past[v, row]
            add_at(totals, slots[v, row], pack((value, value * x, value * x * x, 1.0)))
    return totals


@kernel
def crossed_lines(
    slots: AllSlots, past: Floats, first: int, weight: Floats, lines: Floats, base: Ints, columns: Ints
) -> Floats:
    """A table like `lines` whose product with it, plus the transpose of that, is X'WX.

    `base` and `columns` are where each variable's slots and columns begin. The work for a row grows with the square of
    the variables, however many columns they have.
    """
    size, variables = lines.shape[1], len(slots)
    # Each slot has a row of `pairs`, with four totals for each slot of a later variable.
    begins, count = np.empty(size, np.int64), 0
    for a in range(variables):
        for s in range(base[a], base[a + 1]):
            begins[s], count = count - base[a + 1], count + size - base[a + 1]
    pairs, slot, x = np.zeros((count, 4)), np.empty((_TILE, variables), np.uint32), np.empty((_TILE, variables))
    for start in range(0, len(weight), _TILE):
        part = weight[start : start + _TILE]
        for v in range(variables):
            its_slots, its_past = slots[v, first + start :], past[v, first + start :]
            for i in range(len(part)):
                slot[i, v], x[i, v] = its_slots[i], its_past[i]
        for a in range(variables - 1):
            for i in range(len(part)):
                w, at = part[i], begins[slot[i, a]]
                level, rising = pack((w, 0.0, w * x[i, a], 0.0)), pack((0.0, w, 0.0, w * x[i, a]))
                for b in range(np.uint64(a + 1), np.uint64(variables)):
                    add_at(pairs, at + slot[i, b], level + rising * x[i, b])

    result, own = np.zeros(lines.shape), power_totals(slots, past, first, weight, size)
    for a in range(variables):
        after = base[a + 1]
        for j in range(columns[a], columns[a + 1]):
            for s in range(base[a], after):
                constant, slope = lines[j, s, 0], lines[j, s, 1]
                if constant != 0 or slope != 0:
                    pair, out = pairs[begins[s] + after : begins[s] + size], result[j, after:]
                    for t in range(len(pair)):
                        out[t, 0] += constant * pair[t, 0] + slope * pair[t, 2]
                        out[t, 1] += constant * pair[t, 1] + slope * pair[t, 3]
                    result[j, s, 0] = (constant * own[s, 0] + slope * own[s, 1]) / 2
                    result[j, s, 1] = (constant * own[s, 1] + slope * own[s, 2]) / 2
    return result
