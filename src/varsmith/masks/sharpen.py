"""Replacing a blurred bend or step by a sharp one, where the rows clearly prefer it.

The lasso favours smooth atoms and shares an effect between neighbours, so a true step comes out as a ramp and a true
bend as two. Each simple shape is looked at again, unshrunk, with the other variables held as they are.
"""

from itertools import combinations

import numpy as np

from varsmith.masks.path import Path
from varsmith.masks.prune import Pruned
from varsmith.stats import atom_kernels as kernels
from varsmith.stats.arrays import Floats, Ints

# In deviance: what giving up an atom is worth, and the price of the best of many bends or of many more steps.
KEPT, BEND, STEP = 2.0, 6.0, 12.0
_SIMPLE = 5  # atoms


def sharpen(path: Path, pruned: Pruned, noise: float) -> tuple[Ints, Pruned]:
    """The path's active atoms with some exchanged, and their coefficients. `noise` is a score's standard deviation."""
    atoms, active = path.atoms, path.solution.active.copy()
    beta, leader, problem = pruned.beta.copy(), pruned.leader.copy(), path.problem
    numeric = (leader >= 0) & ~atoms.level[active]
    variables = np.unique(atoms.variable[active[numeric]])
    mu = path.family.mean(path.predict(active, beta) + problem.offset)
    information, residual = (
        kernels.slot_totals(atoms.codes, atoms.base, variables, path.spans, path.weight * values)
        for values in (path.family.information(mu), path.family.residual(problem.y, mu))
    )
    for v in variables:
        candidate, own = atoms.candidates[v], np.flatnonzero(numeric & (atoms.variable[active] == v))
        if len(own) > _SIMPLE or candidate.mask.required or candidate.mask.monotone or candidate.mask.max_pieces:
            continue
        first, last = atoms.variable.searchsorted([v, v + 1])
        every = np.arange(first, last)[~atoms.level[first:last]]
        bins = slice(atoms.base[v], atoms.base[v] + len(candidate.means))
        shapes, weight = _values(atoms.table[every], atoms.position[bins]), information[bins]
        shapes -= (shapes @ weight / weight.sum())[:, None]
        chosen = every.searchsorted(active[own]).tolist()
        fitted = beta[own + 1] @ shapes[chosen]
        prices = np.where(atoms.table["stop"][every] == atoms.table["start"][every], STEP, BEND)
        better = _exchanged(shapes, weight, shapes @ (weight * fitted + residual[bins]) / noise, chosen, prices)
        if better != chosen:
            kept, dropped, weighted = own[: len(better)], own[len(better) :], shapes[better] * weight
            active[kept], leader[dropped], beta[dropped + 1] = every[better], -1, 0
            beta[kept + 1] = np.linalg.solve(weighted @ shapes[better].T, weighted @ fitted)
    return active, Pruned(pruned.cost, beta, leader, pruned.size - int(np.sum(leader != pruned.leader)))


def _values(table: kernels.Table, position: Floats) -> Floats:
    """Each atom in each of its variable's bins."""
    slot, column = np.arange(len(position)), table[:, None]
    return np.where(
        slot < column["stop"], (position - column["origin"]) * column["rate"] * (slot >= column["start"]), 1
    )


def _exchanged(shapes: Floats, weight: Floats, scores: Floats, chosen: list[int], prices: Floats) -> list[int]:
    """Exchange one or two of the chosen shapes for one other, for as long as that gains more than its price."""
    squares = shapes**2 @ weight
    for _ in range(_SIMPLE):
        crossed = (shapes[chosen] * weight) @ shapes.T
        places, best, highest = range(len(chosen)), chosen, 0.0
        now = scores[chosen] @ np.linalg.lstsq(crossed[:, chosen], scores[chosen])[0]
        for leaving in (1, 2)[: len(chosen)]:  # Every choice of that many at once, along the first axis.
            stay = np.array([[i for i in places if i not in out] for out in combinations(places, leaving)], np.intp)
            rest, products = np.array(chosen)[stay], crossed[stay]
            among = crossed[stay[:, :, None], rest[:, None, :]]
            inverse = np.linalg.inv(among + 1e-10 * squares[rest][:, None] * np.eye(stay.shape[1]))
            left = squares - (inverse @ products * products).sum(axis=1)
            coefficients = scores[rest][:, None] @ inverse
            added = (scores - (coefficients @ products)[:, 0]) ** 2 / np.where(left > 1e-4 * squares, left, np.inf)
            gains = (coefficients @ scores[rest][..., None])[:, 0] + added - now + KEPT * leaving - prices
            gains[:, chosen] = 0
            for own, gain, most in zip(rest.tolist(), gains, gains.max(axis=1), strict=True):
                if most > highest + 1e-6:
                    best, highest = [*own, int(np.argmax(gain >= most - 1e-6))], most
        if best is chosen:
            break
        chosen = best
    return chosen
