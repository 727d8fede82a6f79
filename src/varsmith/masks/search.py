"""Choosing the penalty and the variables by cross-validation, with the whole search repeated in each fold."""

from dataclasses import dataclass, replace

import numpy as np

from varsmith.errors import counted
from varsmith.masks.atoms import Atoms
from varsmith.masks.path import Path, Strictness
from varsmith.masks.prune import Pruned, best_variables
from varsmith.masks.rounds import Rounds, Stop
from varsmith.masks.sharpen import sharpen
from varsmith.masks.sizing import choose_size, negligible
from varsmith.model.evidence import Search
from varsmith.model.spec import Spec
from varsmith.model.variables import Derived
from varsmith.progress import doing
from varsmith.stats.arrays import Floats, Ints

FOLDS = 5
STEPS = (2.3, 1.6, 1.15)  # How much more a step is penalised than a line: each is tried if the last was a gain.
THIN, GENTLE = 0.7, 0.8  # the share of the variables kept at each cut: when thinning, and on a long way down to a limit
_WEAKEST = 0.005
_MOST_ATOMS = 600  # where a level counts for half


@dataclass(frozen=True)
class Structure:
    """The atoms that the search kept, and how they were penalised."""

    atoms: Atoms
    active: Ints
    pruned: Pruned
    lasso: Floats  # for each active atom, against half the deviance of all the development rows
    ridge: Floats
    record: Search


def search(rounds: Rounds, spec: Spec) -> Structure:
    unsearched = Strictness(1e9, 1)
    bare = rounds.go(unsearched, 25) if (rounds.atoms.factor == 0).any() else rounds.stop(unsearched)
    best = _roughen(rounds, _descend(rounds, bare))
    if spec.max_variables and max(path.variables for path in rounds.paths) > spec.max_variables:
        best = _limited(rounds, best, spec.max_variables, GENTLE)
    elif any(isinstance(candidate.variable, Derived) for candidate in rounds.atoms.candidates):
        best = _thin(rounds, best, bare)
    doing("Choosing the model's size")
    pruned, sizes = choose_size(rounds, bare, best, spec)
    record = Search(
        rows=len(bare.losses),
        folds=len(rounds.tests),
        candidates=int(np.count_nonzero(rounds.whole.handicap)),
        penalty=best.strictness.z,
        sizes=sizes,
    )
    active, pruned = sharpen(rounds.whole, pruned, _noise(rounds, best, bare))
    # An atom that has won its place by exchange is shrunk no more than a line.
    steps = np.where(active == rounds.whole.solution.active, best.strictness.steps, 1)
    lasso, ridge = rounds.whole.penalties(best.strictness.z, steps, active)
    # All the rows are less noisy than a sample of them, so they need less shrinking.
    lasso *= rounds.dispersion * np.sqrt(rounds.variance_ratio)
    return Structure(rounds.atoms, active, pruned, lasso, ridge * rounds.dispersion * rounds.variance_ratio, record)


def _noise(rounds: Rounds, best: Stop, bare: Stop) -> float:
    """The standard deviation of a useless atom's z-score, which falls as the model explains more."""
    return float(np.sqrt(max(best.loss / max(bare.loss, 1e-300), 1e-12))) if rounds.family.has_dispersion else 1.0


def _descend(rounds: Rounds, bare: Stop) -> Stop:
    """Lower the penalty until the test loss stops falling."""
    z, misses = max(rounds.each(Path.strongest)), 0
    best = replace(bare, strictness=Strictness(z, STEPS[0]))
    while z > _WEAKEST and np.where(rounds.atoms.level[rounds.whole.solution.active], 0.5, 1).sum() < _MOST_ATOMS:
        noise = _noise(rounds, best, bare)  # Far above this, no choice needs care.
        z *= 0.35 if z > 20 * noise else 0.5 if z > 6 * noise else 0.75
        doing(f"Searching for masks: {counted(len(rounds.whole.solution.active), 'term')} so far")
        stop = rounds.go(Strictness(z, STEPS[0]))
        gained = best.loss - stop.loss > 0.0005 * min(bare.loss - stop.loss, stop.loss) > 0
        best, misses = stop if stop.loss < best.loss else best, 0 if gained else misses + 1
        if misses >= (3 if z > 2 * noise else 1):
            break
    rounds.return_to(best)
    return best


def _roughen(rounds: Rounds, best: Stop) -> Stop:
    """Make steps cheaper, for as long as the test rows clearly prefer it."""
    for steps in STEPS[1:] if rounds.atoms.rough.any() else ():
        stop = rounds.go(replace(best.strictness, steps=steps))
        if best.loss - stop.loss <= 0.5 * rounds.error(best.losses - stop.losses):
            break
        best = stop
    rounds.return_to(best)
    return best


def _thin(rounds: Rounds, best: Stop, bare: Stop) -> Stop:
    """The lasso spreads one effect over many windows. Keep fewer variables, for as long as that costs nothing."""
    kept = best
    asked = sum(c.mask.required for c in rounds.atoms.candidates)
    while (most := int(THIN * rounds.whole.variables)) >= max(asked, 1):
        stop = _limited(rounds, kept, most, THIN)
        if not negligible(stop.loss - best.loss, rounds.error(stop.losses - best.losses), bare.loss - best.loss):
            break
        kept = stop
    rounds.return_to(kept)
    return kept


def _limited(rounds: Rounds, best: Stop, most: int, share: float) -> Stop:
    """Drop a few variables at a time and solve again, so that those left take over from those dropped."""

    def limit(path: Path) -> None:
        while (used := path.variables) > most:
            path.keep(best_variables(rounds.atoms, path.solution, max(most, int(share * used))))
            path.solve(best.strictness, 2)

    doing(f"Choosing the variables: {most:,} of {rounds.whole.variables:,}")
    rounds.each(limit)
    return rounds.stop(best.strictness)
