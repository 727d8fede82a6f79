"""Making a solution smaller, one atom or one merge of categories at a time, on the quadratic form of its loss."""

from dataclasses import dataclass

import numpy as np

from varsmith.masks.atoms import Atoms
from varsmith.masks.path import Solution
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.glm import inverse
from varsmith.stats.pruning import prune


@dataclass(frozen=True)
class Pruned:
    """`cost` is the largest rise in penalised deviance that any one step to here has cost."""

    cost: float
    beta: Floats
    leader: Ints  # for each active atom, the one whose coefficient it shares, or -1 once it is removed
    size: int  # the coefficients that the model will have


def prunings(atoms: Atoms, solution: Solution) -> list[Pruned]:
    """From the largest model that keeps to the limits on pieces, down to one with nothing searched."""
    active, size = solution.active, len(solution.beta)
    variable, level, removable = atoms.variable[active], atoms.level[active], atoms.factor[active] > 0
    present = np.array([c.present for c in atoms.candidates])[variable]
    category = level & removable & (atoms.table["start"][active] < present)
    # To the kernel the intercept is coefficient 0, so that atom j is j + 1.
    used, owner = np.unique(np.append(-1, variable), return_inverse=True)
    signs, merging = np.append(np.int8(0), atoms.signs[active]), np.append(False, category)
    covariance = np.linalg.inv(solution.gram) if len(active) else np.ones((1, 1))  # Every atom has some ridge.
    betas, leaders, costs = np.empty((size, size)), np.empty((size, size), np.int32), np.zeros(size)
    betas[0], leaders[0] = solution.beta, np.arange(size)

    def steps(first: int, last: int, eligible: Bools) -> int:
        at = slice(first, last + 1)
        return prune(betas[at], leaders[at], costs[at], covariance, owner, np.append(False, eligible), merging, signs)

    first, limited = 0, [v for v in used[1:] if atoms.candidates[v].mask.max_pieces]
    while limited:
        alive = leaders[first, 1:] == np.arange(1, size)
        limited = [v for v in limited if _too_many(atoms, v, active[alive & (variable == v)])]
        if not limited or not steps(first, first + 1, removable & np.isin(variable, limited) & (category | ~level)):
            break
        first += 1
    costs[first] = 0
    at = slice(first, first + steps(first, size, removable) + 1)
    leader, highest = np.maximum(leaders[at, 1:] - 1, -1), np.maximum.accumulate(costs[at])
    sizes = _sizes(atoms, active, leader == np.arange(size - 1))
    ladder = map(Pruned, highest.tolist(), betas[at], leader, sizes.tolist())
    return [rung for rung in ladder if not signs.any() or (rung.beta * signs >= 0).all()]


def _sizes(atoms: Atoms, active: Ints, alive: Bools) -> Ints:
    """A variable that is in has a coefficient for each special code, whether or not the search kept it."""
    sizes: Ints = 1 + alive.sum(axis=1)
    for v, candidate in enumerate(atoms.candidates):
        if candidate.coded and not candidate.mask.given:
            own = atoms.variable[active] == v
            codes = own & atoms.level[active] & np.isin(atoms.table["start"][active], list(candidate.coded))
            sizes += alive[:, own].any(axis=1) * (len(candidate.coded) - alive[:, codes].sum(axis=1))
    return sizes


def _too_many(atoms: Atoms, v: int, alive: Ints) -> bool:
    candidate = atoms.candidates[v]
    if candidate.groups:
        count = int(np.count_nonzero(atoms.table["start"][alive] < candidate.present))
    else:
        count = len(set().union(*map(atoms.edges_of, alive)))
    return bool(count + 1 > (candidate.mask.max_pieces or np.inf))


def best_variables(atoms: Atoms, solution: Solution, most: int) -> Bools:
    """Drop whole variables, each time the one that is missed least, until at most `most` remain."""
    beta, covariance = solution.beta.copy(), inverse(solution.gram)
    variable = atoms.variable[solution.active]
    kept = np.array([c.mask.required for c in atoms.candidates])
    members = {v: np.flatnonzero(variable == v) + 1 for v in np.unique(variable) if not kept[v]}
    while members and len(members) + kept.sum() > most:
        inverses = {v: inverse(covariance[np.ix_(own, own)]) for v, own in members.items()}
        weakest = min(members, key=lambda v: beta[members[v]] @ inverses[v] @ beta[members[v]])
        own = members.pop(weakest)
        shift = covariance[:, own] @ inverses[weakest]
        beta -= shift @ beta[own]
        covariance -= shift @ covariance[own]
    kept[list(members)] = True
    return kept
