"""Giving up coefficients one at a time, on the quadratic form of a loss, with the others making up for each."""

import numpy as np

from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.jit import kernel

VARIABLE_COST = 1.0  # Losing a whole variable is worth this many more coefficients.


@kernel
def prune(
    betas: Floats, leaders: Ints, costs: Floats, covariance: Floats, variable: Ints, eligible: Bools, category: Bools,
    signs: Ints,
) -> int:  # fmt: skip
    """Fill each next row of `betas`, `leaders` and `costs` by the cheapest step, and count the steps taken.

    A step sets an `eligible` coefficient to zero, and its leader to -1, or makes one `category` follow another that is
    next in value. Any with the wrong sign go first. `covariance` is kept up to date.
    """
    size = len(variable)
    members, ordered, direction = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    categories = 0
    for j in range(size):
        ordered[categories] = j
        categories += category[j]
    for step in range(1, len(betas)):
        beta, leader, backwards = betas[step], leaders[step], False
        for j in range(size):
            beta[j], leader[j], members[j] = betas[step - 1, j], leaders[step - 1, j], 0
            backwards |= leader[j] == j and beta[j] * signs[j] < 0
        for j in range(size):
            members[variable[j]] += leader[j] == j
        for k in range(1, categories):  # They are nearly in order from the last step.
            j, at = ordered[k], k
            while at and variable[ordered[at - 1]] == variable[j] and beta[ordered[at - 1]] > beta[j]:
                ordered[at], at = ordered[at - 1], at - 1
            ordered[at] = j

        a, b, least = -1, -1, np.inf
        for j in range(size):
            if leader[j] == j and (beta[j] * signs[j] < 0 if backwards else eligible[j]):
                cost = beta[j] ** 2 / max(covariance[j, j], 1e-300) / (1 + VARIABLE_COST * (members[variable[j]] == 1))
                if cost < least or a < 0:
                    a, least = j, cost
        last = -1
        for k in range(0 if backwards else categories):
            j = ordered[k]
            if leader[j] == j and eligible[j]:
                if last >= 0 and variable[last] == variable[j]:
                    variance = covariance[j, j] + covariance[last, last] - 2 * covariance[j, last]
                    cost = (beta[j] - beta[last]) ** 2 / max(variance, 1e-300)
                    if cost < least:
                        a, b, least = j, last, cost
                last = j
        if a < 0:
            return step - 1

        for j in range(size):
            direction[j] = covariance[a, j] - (covariance[b, j] if b >= 0 else 0.0)
        gap, variance = beta[a] - (beta[b] if b >= 0 else 0.0), direction[a] - (direction[b] if b >= 0 else 0.0)
        for j in range(size):
            if leader[j] == a:
                leader[j] = b
            elif leader[j] == j and variance > 0:
                share, row = direction[j] / variance, covariance[j]
                beta[j] -= share * gap
                for k in range(size):
                    row[k] -= share * direction[k]
        for j in range(size):
            beta[j] = beta[leader[j]] if leader[j] >= 0 else 0.0
        costs[step] = least
    return len(betas) - 1
