"""One training sample's walk down the L1 path, by Newton steps on the few atoms that matter."""

from dataclasses import dataclass

import numpy as np

from varsmith.masks.atoms import Atoms
from varsmith.stats import atom_kernels as kernels
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.families import Family
from varsmith.stats.quadratic import solve_lasso

RIDGE = 0.3  # beside the lasso, so that windows that are nearly alike share their effect
_LEAST_RIDGE = 2e-5  # covers the rounding of a Gram matrix made in single precision
_ENTERING = 72  # atoms at each step, shared between the variables, but at least three for each
_MOST_ENTERING = 150  # in all, where a level counts for less because it costs less
_STALE = 0.06  # the share by which the rows' weights may have changed
_MANY_LEVELS = 12


@dataclass(frozen=True)
class Strictness:
    """`z` is the lasso penalty in standard errors of a score. A step's is `steps` times that."""

    z: float
    steps: float


@dataclass(frozen=True)
class Problem:
    """What every fold shares. `weight` is scaled so that a score's square over its variance is about a z-score's."""

    atoms: Atoms
    family: Family
    y: Floats
    weight: Floats
    offset: Floats


@dataclass(frozen=True)
class Solution:
    """The intercept and then the coefficients of some atoms, with the curvature of the penalised loss there."""

    active: Ints
    beta: Floats
    gram: Floats


def spans_of(rows: Bools) -> Ints:
    return np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2)


class Path:
    def __init__(self, problem: Problem, training: Bools, handicap: Floats) -> None:
        """`handicap` multiplies each variable's penalty. Zero bars it from this path."""
        self.problem, self.atoms, self.family = problem, problem.atoms, problem.family
        self.handicap, self.allowed = handicap, handicap > 0
        self.spans, self.weight = spans_of(training), problem.weight * training
        atoms, self._share = self.atoms, self.weight.sum() / problem.weight.sum()
        self.scale, self._root_rows = atoms.scale * np.sqrt(self._share), np.sqrt(np.count_nonzero(training))
        self._penalties = self.scale * atoms.factor * handicap[atoms.variable]
        self._shrunk, self._free = (atoms.factor > 0) & ~atoms.level, np.flatnonzero(atoms.factor == 0)
        self._last: tuple[Floats, Ints, Floats] = self.weight, self._free[:0], np.empty(0)
        self._levels = np.bincount(atoms.variable, atoms.level, len(handicap))
        intercept = self.family.constant(problem.y[training], problem.weight[training], problem.offset[training])
        self.resume(Solution(np.empty(0, np.intp), np.array([intercept]), np.empty(0)))

    def resume(self, solution: Solution) -> None:
        self.solution = solution
        self._move(self.predict(solution.active, solution.beta) + self.problem.offset)

    def predict(self, active: Ints, beta: Floats, spans: Ints | None = None) -> Floats:
        """The linear predictor without the offset, for every row or only right inside the spans."""
        atoms, total = self.atoms, np.full(len(self.weight), beta[0])
        spans = np.array([[0, len(total)]]) if spans is None else spans
        kernels.add_atoms(atoms.codes, atoms.base, atoms.position, atoms.table[active], beta[1:], spans, total)
        return total

    def _move(self, eta: Floats) -> None:
        self.eta, self.mu = eta, self.family.mean(eta)
        self.deviance = self.family.deviance(self.problem.y, self.mu)
        self.loss = float(self.weight @ self.deviance) / 2
        self._scores: tuple[float, Floats] | None = None

    def scores(self) -> tuple[float, Floats]:
        """Minus the slope of the loss in the intercept, and in every atom."""
        if self._scores is None:
            atoms, residual = self.atoms, self.weight * self.family.residual(self.problem.y, self.mu)
            totals = kernels.slot_totals(atoms.codes, atoms.base, np.flatnonzero(self.allowed), self.spans, residual)
            self._scores = residual.sum(), kernels.atom_totals(atoms.table, atoms.base, atoms.position, totals)
        return self._scores

    def strongest(self) -> float:
        """The penalty above which no searched atom would enter."""
        penalised = self._penalties > 0
        return float((np.abs(self.scores()[1])[penalised] / self._penalties[penalised]).max(initial=0))

    def penalties(self, z: float, steps: Floats | float, chosen: Ints | slice) -> tuple[Floats, Floats]:
        """The lasso and the ridge on the chosen atoms."""
        lasso = z * self._penalties[chosen] * np.where(self.atoms.rough[chosen], steps, 1)
        ridge = _LEAST_RIDGE + RIDGE * z / self._root_rows * self._shrunk[chosen]
        return lasso, ridge * self.scale[chosen] ** 2

    def solve(self, strictness: Strictness, most_steps: int = 1) -> None:
        """Move towards the best coefficients. From those for a penalty nearby, one Newton step is enough."""
        atoms = self.atoms
        lasso, ridge = self.penalties(strictness.z, strictness.steps, slice(None))
        usable = self.allowed[atoms.variable]
        for _ in range(most_steps):
            active, beta = self.solution.active, self.solution.beta
            free, scores = self.scores()
            excess = (np.where(atoms.signs == 0, np.abs(scores), scores * atoms.signs) - lasso) / self.scale
            excess[active] = 0
            excess *= usable
            for v in self._unproven(scores):
                excess[atoms.variable == v] = 0
            entering = kernels.strongest_peaks(atoms.table, excess, max(_ENTERING // len(self.allowed), 3))
            entering = entering[np.argsort(-excess[entering])]
            entering = entering[np.cumsum(np.where(atoms.level[entering], 0.3, 1)) <= _MOST_ENTERING]
            working = np.unique(np.concatenate([active, entering, self._free]))
            start = np.zeros(len(working) + 1)
            start[np.append(0, working.searchsorted(active) + 1)] = beta
            if self._step(working, start, np.append(free, scores[working]), lasso, ridge) < 0.01:
                break

    def keep(self, variables: Bools) -> None:
        """Give up the other variables. `solve` must follow."""
        self.allowed, solution = variables, self.solution
        kept = variables[self.atoms.variable[solution.active]]
        self.resume(Solution(solution.active[kept], solution.beta[np.append(True, kept)], np.empty(0)))

    @property
    def variables(self) -> int:
        return len(np.unique(self.atoms.variable[self.solution.active]))

    def _step(self, working: Ints, start: Floats, scores: Floats, lasso: Floats, ridge: Floats) -> float:
        """One Newton step, and how far it lowered the penalised loss."""
        lasso, ridge = np.append(0, lasso[working]), np.append(0, ridge[working])
        gram = self._gram(working)
        linear = scores + gram @ start
        gram.flat[:: len(gram) + 1] += ridge
        beta = solve_lasso(gram, linear, lasso, np.append(np.int8(0), self.atoms.signs[working]), start)

        def penalised(beta: Floats) -> float:
            return float(self.loss + lasso @ np.abs(beta) + ridge @ beta**2 / 2)

        before, eta, change = penalised(start), self.eta, self.predict(working, beta - start)
        for length in (1, 0.5, 0.25, 0.1, 0.01, 0):
            with np.errstate(over="ignore", invalid="ignore"):
                self._move(eta + length * change)
            moved = beta if length == 1 else start + length * (beta - start)
            if penalised(moved) <= before:
                break
        kept = np.flatnonzero((moved != 0) | (np.arange(len(moved)) == 0))
        self.solution = Solution(working[kept[1:] - 1], moved[kept], gram[kept][:, kept])
        return before - penalised(moved)

    def _gram(self, working: Ints) -> Floats:
        """The scores are exact, so the curvature may be a little stale: most of the last one usually serves again."""
        weight: Floats = self.weight * self.family.information(self.mu)
        old_weight, old_atoms, old_gram = self._last
        at = np.zeros(len(self.scale), np.intp)
        at[old_atoms] = np.arange(1, len(old_atoms) + 1)
        at, known = np.append(0, at[working]), np.append(True, at[working] > 0)
        if len(old_atoms) and known.mean() > 0.55 and np.abs(weight - old_weight).sum() < _STALE * weight.sum():
            weight = old_weight
            gram = self.atoms.gram(working, weight, self.spans, ~known)
            np.copyto(gram, old_gram.take(at, axis=0).take(at, axis=1), where=known & known[:, None])
        else:
            gram = self.atoms.gram(working, weight, self.spans)
        self._last = weight, working, gram
        return gram.copy()

    def _unproven(self, scores: Floats) -> Ints:
        """Among many categories some always look strong by luck, so the variable as a whole must stand out first."""
        atoms, levels = self.atoms, self._levels
        many = levels > _MANY_LEVELS
        many[atoms.variable[self.solution.active]] = False
        if many.any():
            residual = self.weight * self.family.residual(self.problem.y, self.mu)
            dispersion = max(float(residual @ residual), 1e-300) / (atoms.information * self._share)
            squares = np.bincount(atoms.variable, atoms.level * (scores / self.scale) ** 2, len(many)) / dispersion
            many &= squares <= levels + 4 * np.sqrt(2 * levels)
        return np.flatnonzero(many)
