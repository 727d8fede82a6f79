"""The lasso's quadratic programme, solved exactly by an active set.

Hinges at neighbouring cuts are so nearly collinear that coordinate descent would need thousands of sweeps.
"""

import numpy as np

from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.jit import plain, summing_kernel


@summing_kernel
def _append(factor: Floats, gram: Floats, members: Ints, size: int, j: int) -> bool:
    """Add column `j` to the lower Cholesky factor, unless the members already span it."""
    row = factor[size]
    left = gram[j, j]
    for a in range(size):
        total, other = gram[j, members[a]], factor[a]
        for b in range(a):
            total -= other[b] * row[b]
        row[a] = total / other[a]
        left -= row[a] * row[a]
    if not left > 1e-12 * gram[j, j]:
        return False
    row[size], members[size] = np.sqrt(left), j
    return True


@summing_kernel
def _remove(factor: Floats, members: Ints, size: int, at: int) -> None:
    """Drop one member, and rotate the rows after it back to a triangle."""
    cosines, sines = np.empty(size), np.empty(size)
    for a in range(at, size - 1):
        members[a] = members[a + 1]
        row, source = factor[a], factor[a + 1]
        for b in range(a + 2):
            row[b] = source[b]
        for b in range(at, a):
            row[b], row[b + 1] = (
                cosines[b] * row[b] + sines[b] * row[b + 1],
                cosines[b] * row[b + 1] - sines[b] * row[b],
            )
        length = np.sqrt(row[a] ** 2 + row[a + 1] ** 2)
        cosines[a], sines[a], row[a] = row[a] / length, row[a + 1] / length, length


@summing_kernel
def _substitute(factor: Floats, size: int, x: Floats) -> None:
    for a in range(size):
        total, row = x[a], factor[a]
        for b in range(a):
            total -= row[b] * x[b]
        x[a] = total / row[a]
    for a in range(size - 1, -1, -1):
        row = factor[a]
        solved = x[a] = x[a] / row[a]
        for b in range(a):
            x[b] -= row[b] * solved


@summing_kernel
def solve_lasso(gram: Floats, linear: Floats, lasso: Floats, signs: Ints, start: Floats) -> Floats:
    """Minimise `b' gram b / 2 - linear . b + lasso . |b|`, where `signs * b` may not be negative."""
    k = len(start)
    beta, side, goal = np.zeros(k), np.zeros(k), np.empty(k)
    factor, members, size = np.empty((k, k + 1)), np.empty(k, np.int64), plain(0)
    barred = np.zeros(k, np.bool_)  # already a member, or spanned by the members
    for j in range(k):
        free = lasso[j] == 0 and signs[j] == 0
        if free or (start[j] != 0 and start[j] * signs[j] >= 0):
            barred[j] = True
            if _append(factor, gram, members, size, j):
                beta[j], side[j], size = start[j], 0.0 if free else np.sign(start[j]), size + 1
    for _ in range(20 * k + 20):
        for a in range(size):
            goal[a] = linear[members[a]] - lasso[members[a]] * side[members[a]]
        _substitute(factor, size, goal)
        # Go towards the members' optimum, stopping where the first of them would change sign.
        length, leaving = 1.0, plain(-1)
        for a in range(size):
            j = members[a]
            if goal[a] * side[j] < 0 and beta[j] / (beta[j] - goal[a]) < length:
                length, leaving = beta[j] / (beta[j] - goal[a]), a
        for a in range(size):
            beta[members[a]] += length * (goal[a] - beta[members[a]])
        if leaving >= 0:
            beta[members[leaving]], barred[members[leaving]] = 0.0, length == 0
            _remove(factor, members, size, leaving)
            size -= 1
            continue
        entering, strongest, direction = plain(-1), 0.0, 0.0
        for j in range(k):
            if not barred[j]:
                slope, row = linear[j], gram[j]
                for b in range(k):
                    slope -= row[b] * beta[b]
                excess = (abs(slope) if signs[j] == 0 else slope * signs[j]) - lasso[j] * (1 + 1e-9)
                if excess > strongest:
                    entering, strongest, direction = j, excess, np.sign(slope)
        if entering < 0:
            break
        barred[entering], side[entering] = True, direction
        size += _append(factor, gram, members, size, entering)
    return beta
