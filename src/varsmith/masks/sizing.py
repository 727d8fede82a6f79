"""The curve of cross-validated loss against the number of coefficients, and the size that it chooses."""

from typing import Any

import numpy as np

from varsmith.errors import VarsmithError
from varsmith.masks.path import Path, spans_of
from varsmith.masks.prune import Pruned, prunings
from varsmith.masks.rounds import Rounds, Stop
from varsmith.model.evidence import SizePoint
from varsmith.model.spec import Spec
from varsmith.stats.arrays import Floats

# Searched terms must beat their absence by this many standard errors: for one variable, and for more.
SIGNAL = (1.0, 1.8)
CLEAR = 1.5
NEGLIGIBLE_ERRORS = 0.5
NEGLIGIBLE_SHARE = 0.004
COMPACT = 4  # coefficients for each variable


def negligible(excess: Any, error: Any, explained: float) -> Any:
    """Whether a higher loss is both well within its paired error and a sliver of what the model explains."""
    return excess <= np.minimum(NEGLIGIBLE_ERRORS * error, NEGLIGIBLE_SHARE * explained)


def choose_size(rounds: Rounds, bare: Stop, best: Stop, spec: Spec) -> tuple[Pruned, tuple[SizePoint, ...]]:
    ladders = rounds.each(lambda path: prunings(rounds.atoms, path.solution))
    rungs = _rungs(ladders[-1], spec.max_coefficients)
    losses = np.zeros((len(rungs), len(bare.losses)))

    def test(path: Path) -> Floats:
        """Fill in the fold's test losses at each size, and count its variables there."""
        at = rounds.paths.index(path)
        if path is rounds.whole:
            return np.zeros(len(rungs))
        active, sample, family = path.solution.active, rounds.sample, rounds.family
        spans, rows = spans_of(rounds.tests[at]), np.flatnonzero(rounds.tests[at])
        own = [next((p for p in ladders[at] if p.size <= rung.size), ladders[at][-1]) for rung in rungs]
        eta = np.array([path.predict(active, pruned.beta, spans)[rows] for pruned in own])
        losses[:, rows] = family.deviance(sample.y[rows], family.mean(eta + sample.offset[rows]))
        return np.array([len(np.unique(rounds.atoms.variable[active[pruned.leader >= 0]])) for pruned in own])

    variables = np.sum(rounds.each(test), axis=0) / len(rounds.tests)
    losses[-1] = bare.losses
    means = losses @ rounds.shares
    lowest = int(means.argmin())
    errors = np.array([rounds.error(loss - losses[lowest]) for loss in losses])
    explained = means[-1] - means[lowest]
    # The curve is noisy, so only a clear dip may remove an atom that is larger than its own shrinkage.
    slight = np.array([rung.cost <= best.strictness.z**2 for rung in rungs])
    edge = np.flatnonzero(slight).max(initial=0)
    slight |= edge < lowest and means[edge] - means[lowest] > CLEAR * errors[edge]
    slight[lowest:] &= negligible(means - means[lowest], errors, explained)[lowest:]
    if spec.max_variables:  # Whoever limits the variables wants a small table, and will give a little more for it.
        needed = np.array([True, *(rung.size > COMPACT * spec.max_variables for rung in rungs[:-1])])
        slight |= needed & negligible((means - means[lowest]) / 6, errors, explained)
    chosen = int(np.flatnonzero(slight).max(initial=0))
    if (supported := sum(explained > bar * errors[-1] for bar in SIGNAL)) < len(SIGNAL):
        active = rounds.whole.solution.active
        searched = np.where(rounds.atoms.factor[active] > 0, rounds.atoms.variable[active], -1)
        while len(set(searched[rungs[chosen].leader >= 0]) - {-1}) > supported:
            chosen += 1
    sizes = [
        SizePoint(coefficients=rung.size, variables=count, loss=loss, excess_error=error, chosen=i == chosen)
        for i, (rung, count, loss, error) in enumerate(zip(rungs, variables, means, errors, strict=True))
    ]
    return rungs[chosen], tuple(sizes[::-1])


def _rungs(ladder: list[Pruned], most: int | None) -> list[Pruned]:
    """The sizes to compare, largest first, each about a tenth smaller than the last."""
    if most and ladder[-1].size > most:
        raise VarsmithError(
            f"Given masks and forced variables need {ladder[-1].size} coefficients, and max_coefficients is {most}."
        )
    rungs: list[Pruned] = []
    for rung in ladder:
        if rung.size <= (0.9 * rungs[-1].size if rungs else most or np.inf) or rung is ladder[-1]:
            rungs.append(rung)
    return rungs
