"""Sums over rows for a design that is never held whole.

Each variable is a row of `codes`, which put every observation in one of that variable's slots. All variables'
slots are numbered in one run, and `base` is where each variable's begin. `spans` are (start, stop) pairs of rows.

An atom is a function of one variable's slot: zero before `start`, a line from 0 to 1 up to `stop`, 1 up to `end`,
and zero again after it. `centre` is then taken from each of the variable's slots before `end`.
"""

import numpy as np
from numpy.typing import NDArray

from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.jit import kernel, plain

Slots = NDArray[np.uint16]
Table = NDArray[np.void]
_Run = tuple[Slots, np.uint64]

ATOM = np.dtype(
    [(name, np.int32) for name in ("variable", "start", "stop", "end")]
    + [(name, np.float64) for name in ("origin", "rate", "centre")]
)


@kernel
def _run(codes: Slots, base: Ints, variables: Ints, at: int, start: int, stop: int) -> _Run:
    """Some rows' slots in one of the variables, and where those begin. Beyond the last variable lie spare slots."""
    v = variables[min(at, len(variables) - 1)]
    return codes[v, start:stop], np.uint64(base[v] + (base[-1] if at >= len(variables) else 0))


@kernel
def _four(codes: Slots, base: Ints, variables: Ints, at: int, start: int, stop: int) -> tuple[_Run, _Run, _Run, _Run]:
    """Variables are taken four at a time, so that a run of rows in one slot needn't wait on itself."""
    return (
        _run(codes, base, variables, at, start, stop),
        _run(codes, base, variables, at + 1, start, stop),
        _run(codes, base, variables, at + 2, start, stop),
        _run(codes, base, variables, at + 3, start, stop),
    )


@kernel
def slot_totals(codes: Slots, base: Ints, variables: Ints, spans: Ints, values: Floats) -> Floats:
    """The total of `values` in each slot of the given variables."""
    totals = np.zeros(2 * base[-1])
    for at in range(0, len(variables), 4):
        for span in range(len(spans)):
            start, stop = spans[span, 0], spans[span, 1]
            (a, first), (b, second), (c, third), (d, fourth) = _four(codes, base, variables, at, start, stop)
            added = values[start:stop]
            for i in range(len(added)):
                value, j, k, m, n = added[i], first + a[i], second + b[i], third + c[i], fourth + d[i]
                totals[j] += value
                totals[k] += value
                totals[m] += value
                totals[n] += value
    return totals[: base[-1]]


@kernel
def own_totals(atoms: Table, first: int, last: int, position: Floats, totals: Floats, out: Floats) -> None:
    """One variable's atoms' products with the values whose slot totals are given, from two running sums.

    `out` is (atom, lane), and `totals` holds as many lanes for each slot.
    """
    lanes = out.shape[1]
    slots = len(totals) // lanes
    running, weighted = np.empty((slots + 1, lanes)), np.empty((slots + 1, lanes))
    for lane in range(lanes):
        running[0, lane] = weighted[0, lane] = 0.0
    for s in range(slots):
        for lane in range(lanes):
            total = totals[np.uint64(s * lanes + lane)]
            running[s + 1, lane] = running[s, lane] + total
            weighted[s + 1, lane] = weighted[s, lane] + total * position[s]
    for j in range(first, last):
        atom = atoms[j]
        start, stop, end = np.uint64(atom.start), np.uint64(atom.stop), np.uint64(atom.end)
        for lane in range(lanes):
            inside = running[stop, lane] - running[start, lane]
            rising = weighted[stop, lane] - weighted[start, lane] - atom.origin * inside
            out[j, lane] = (
                atom.rate * rising + running[end, lane] - running[stop, lane] - atom.centre * running[end, lane]
            )


@kernel
def atom_totals(atoms: Table, base: Ints, position: Floats, totals: Floats) -> Floats:
    """Each atom's product with the values whose slot totals are given. Each variable's atoms are side by side."""
    result, first = np.empty((len(atoms), 1)), plain(0)
    for last in range(1, len(atoms) + 1):
        v = atoms[first].variable
        if last == len(atoms) or atoms[last].variable != v:
            own_totals(atoms, first, last, position[base[v] :], totals[base[v] : base[v + 1]], result)
            first = last
    return result[:, 0]


@kernel
def atom_squares(atoms: Table, base: Ints, position: Floats, totals: Floats) -> Floats:
    """Each uncentred atom's sum of squares, under the weights whose slot totals are given."""
    result = np.zeros(len(atoms))
    for j in range(len(atoms)):
        atom, at = atoms[j], base[atoms[j].variable]
        for s in range(at + atom.start, at + atom.stop):
            result[j] += totals[s] * ((position[s] - atom.origin) * atom.rate) ** 2
        for s in range(at + atom.stop, at + atom.end):
            result[j] += totals[s]
    return result


@kernel
def add_atom(atoms: Table, j: int, beta: float, position: Floats, values: Floats, step: int) -> None:
    """Add one atom times `beta` to the values of its variable's slots, which lie `step` apart."""
    atom = atoms[j]
    for s in range(0 if atom.centre != 0 else atom.start, atom.end):
        value = 0.0 if s < atom.start else (position[s] - atom.origin) * atom.rate if s < atom.stop else 1.0
        values[s * step] += beta * (value - atom.centre)


@kernel
def add_atoms(
    codes: Slots, base: Ints, position: Floats, atoms: Table, beta: Floats, spans: Ints, total: Floats
) -> None:
    """Add the atoms times their coefficients to each row's total. Each variable's atoms are side by side."""
    values, variables, count = np.zeros(2 * base[-1]), np.empty(len(atoms), np.int64), 0
    for j in range(len(atoms)):
        v = atoms[j].variable
        if beta[j] != 0:
            add_atom(atoms, j, beta[j], position[base[v] :], values[base[v] :], plain(1))
            if count == 0 or v != variables[count - 1]:
                variables[count], count = v, count + 1
    variables = variables[:count]
    for at in range(0, count, 4):
        for span in range(len(spans)):
            start, stop = spans[span, 0], spans[span, 1]
            (a, first), (b, second), (c, third), (d, fourth) = _four(codes, base, variables, at, start, stop)
            out = total[start:stop]
            for i in range(len(out)):
                out[i] += (values[first + a[i]] + values[second + b[i]]) + (
                    values[third + c[i]] + values[fourth + d[i]]
                )


@kernel
def strongest_peaks(atoms: Table, excess: Floats, most: int) -> Ints:
    """For each variable, at most `most` of the sloped or centred atoms whose excess is positive and above their
    neighbours', and every level whose excess is positive. Neighbours are nearly collinear, so one is enough."""
    chosen, count = np.empty(len(atoms), np.int64), 0
    first = 0
    while first < len(atoms):
        last, begun = first, count
        while last < len(atoms) and atoms[last].variable == atoms[first].variable and atoms[last].centre != 0:
            above = last == first or excess[last] > excess[last - 1]
            if excess[last] > 0 and above and (last + 1 == len(atoms) or excess[last] >= excess[last + 1]
                                               or atoms[last + 1].variable != atoms[last].variable
                                               or atoms[last + 1].centre == 0):  # fmt: skip
                chosen[count], count = last, count + 1
            last += 1
        if count - begun > most:
            for k in range(begun, begun + most):
                for other in range(k + 1, count):
                    if excess[chosen[other]] > excess[chosen[k]]:
                        chosen[k], chosen[other] = chosen[other], chosen[k]
            count = begun + most
        if last == first:
            if excess[first] > 0:
                chosen[count], count = first, count + 1
            last += 1
        first = last
    return chosen[:count]
