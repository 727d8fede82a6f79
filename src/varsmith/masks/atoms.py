"""The dictionary of simple shapes that the search builds every variable's mask from.

An atom is a ramp between two knots (a line, a hinge or something between), a step at a cut, or one slot's
indicator. Each runs from 0 to 1. `stats/atom_kernels.py` has their exact form.
"""

from collections.abc import Sequence

import numpy as np

from varsmith.masks.edges import LEAST_ROWS, Edges
from varsmith.masks.slots import Slotted
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.atom_gram import CROWDED, atom_gram
from varsmith.stats.atom_kernels import ATOM, Table, atom_squares, atom_totals, slot_totals

KNOTS = 25
HINGE = 1.3  # A bend away from the quartiles is penalised this much more than a line: there are many to choose from.
LEVEL = 0.8  # A category or a missing value needs no search to be found, so it is penalised less.
SPIKE = 0.05  # of the rows
# The penalty goes with an atom's spread to this power. At 1, atoms that few rows support would fit too much luck.
SPREAD = 0.75


class Atoms:
    """Every candidate's atoms, in the order of the candidates, on one sample."""

    def __init__(self, candidates: Sequence[Slotted], information: Floats) -> None:
        """`information` is each row's weight in a Newton step from the model with no variables."""
        self.candidates = candidates
        self.codes = np.array([c.codes for c in candidates], np.uint16).reshape(len(candidates), len(information))
        self.base = np.cumsum([0, *(c.size for c in candidates)])
        everyone = np.array([[0, len(information)]])
        totals = slot_totals(self.codes, self.base, np.arange(len(candidates)), everyone, information)
        parts = [_atoms_of(v, c, totals[self.base[v] : self.base[v + 1]]) for v, c in enumerate(candidates)]
        table, self.position, factor, self.level = (np.concatenate(part) for part in zip(*parts, strict=True))

        sums = atom_totals(table, self.base, self.position, totals)
        through = np.append(0, np.cumsum(totals))
        starts = self.base[table["variable"]]
        # A number's atoms are centred on the rows that have a value, so the rest sit at the average.
        weight = np.where(self.level, information.sum(), through[starts + table["end"]] - through[starts])
        means = sums / np.maximum(weight, 1e-300)
        squares = atom_squares(table, self.base, self.position, totals)
        variance = squares - sums * means
        table["centre"] = np.where(self.level, 0, means)
        varies = variance > 1e-9 * squares
        self.table, self.factor, self.level = table[varies], factor[varies], self.level[varies]
        self.scale = np.sqrt(variance[varies])
        self.factor *= np.minimum(self.scale / np.sqrt(information.sum() / 12), 1) ** (SPREAD - 1)
        self.variable = self.table["variable"].astype(np.intp)
        self.signs = np.where(self.level, 0, np.array([c.mask.sign for c in candidates])[self.variable]).astype(np.int8)
        sloped = self.table["stop"] > self.table["start"]
        # The steps of a variable that could take slopes instead.
        self.rough = ~self.level & ~sloped & (np.bincount(self.variable, sloped, len(candidates)) > 0)[self.variable]
        spike = np.concatenate([_spikes(c) for c in candidates])
        at = self.base[self.variable] + self.table["start"]
        self.rough &= ~(spike[at] | spike[at - 1])
        self._crowded = np.concatenate([c.rows for c in candidates]) > CROWDED * len(information)
        self.information = float(information.sum())
        for v, candidate in enumerate(candidates):
            if candidate.mask.force and not candidate.mask.given:
                self.factor[self._anchor(np.flatnonzero(self.variable == v))] = 0

    def gram(self, chosen: Ints, weight: Floats, spans: Ints, wanted: Bools | None = None) -> Floats:
        """X'WX of the intercept and the chosen atoms, over the rows in the spans.

        If only some of its rows are `wanted`, an entry is right only where its row or its column is one of them.
        """
        # An atom is totalled in the slots of the variables after its own, so those with many atoms go last.
        variable = self.variable[chosen]
        order = np.append(0, np.bincount(variable)[variable].argsort(kind="stable") + 1)
        table = np.zeros(len(order), ATOM)
        table[1:] = self.table[chosen[order[1:] - 1]]
        # The intercept is an atom that is 1 in every slot of the first variable, or of any if there is none.
        table["variable"][0] = v = table["variable"][1] if len(chosen) else 0
        table["end"][0] = self.candidates[v].size
        rows = np.arange(len(order)) if wanted is None else np.flatnonzero(wanted[order])
        gram = atom_gram(self.codes, self.base, self.position, self._crowded, table, rows, weight, spans)
        back = order.argsort()
        return gram.take(back, axis=0).take(back, axis=1)

    def edges_of(self, atom: int) -> set[int]:
        """The edges at which the atom bends or jumps."""
        return set() if self.level[atom] else {self.table["start"][atom] - 1, self.table["stop"][atom] - 1}

    def _anchor(self, own: Ints) -> Ints:
        """The atom that keeps a forced variable in: its line, or else the one that varies most."""
        reach = self.table["stop"][own] - self.table["start"][own]
        return own[np.lexsort((self.scale[own], reach))[-1:]]


def _atoms_of(v: int, candidate: Slotted, totals: Floats) -> tuple[Table, Floats, Floats, Bools]:
    """One candidate's atoms, its slots' positions, and each atom's penalty factor and whether it is a level."""
    position, edges, given = np.zeros(candidate.size), candidate.edges, candidate.mask.given
    levels = np.flatnonzero(candidate.rows >= (1 if candidate.mask.required else LEAST_ROWS))
    levels = levels[levels >= len(candidate.means)]
    if not totals[: len(candidate.means)].any() and (given or len(levels) == 2):
        levels = np.delete(levels, totals[levels].argmax())  # The intercept stands for the commonest.
    lower: Ints = np.empty(0, np.intp)
    upper = lower
    factor: Floats = np.empty(0)
    if edges is not None:
        lower, upper, factor = _given_spans(edges) if given else _searched_spans(candidate, edges)
    table = np.zeros(len(lower) + len(levels), ATOM)
    table["variable"] = v
    table["start"], table["stop"] = np.append(lower + 1, levels), np.append(upper + 1, levels)
    table["end"] = np.append(np.full(len(lower), len(candidate.means)), levels + 1)
    if edges is not None and edges.bends.any():
        knots = edges.knots[edges.bends]
        middle, span = knots[len(knots) // 2], knots[-1] - knots[0]
        position[: len(candidate.means)] = (np.clip(candidate.means, knots[0], knots[-1]) - middle) / span
        widths = np.where(upper > lower, edges.knots[upper] - edges.knots[lower], np.inf)
        table["origin"][: len(lower)] = np.where(upper > lower, (edges.knots[lower] - middle) / span, 0)
        table["rate"][: len(lower)] = span / widths
    factor = np.append(factor, np.full(len(levels), 0.0 if given else LEVEL))
    return table, position, factor, np.arange(len(table)) >= len(lower)


def _spikes(candidate: Slotted) -> Bools:
    """The bins of one much repeated value, such as zero, in a variable with many others. A jump there is natural."""
    rows, bins = candidate.rows, len(candidate.means)
    return (rows > SPIKE * rows[:bins].sum()) & (np.arange(len(rows)) < bins) & (bins > 100)


def _given_spans(edges: Edges) -> tuple[Ints, Ints, Floats]:
    jumps, bends = np.flatnonzero(edges.jumps), np.flatnonzero(edges.bends)
    lower, upper = np.append(jumps, bends[:-1]), np.append(jumps, bends[1:])
    return lower, upper, np.zeros(len(lower))


def _searched_spans(candidate: Slotted, edges: Edges) -> tuple[Ints, Ints, Floats]:
    """The edges that each atom starts and stops at, with like atoms side by side, and its penalty factor."""
    mask = candidate.mask
    jumps, bends = np.flatnonzero(edges.jumps), np.flatnonzero(edges.bends)
    filled = np.cumsum(candidate.rows[: candidate.present] > 0)
    kinds: list[tuple[Ints, Ints, Floats | float]] = [(jumps, jumps, 1.0)]
    if len(bends) > 1 and (mask.max_pieces or 3) > 2:
        through = np.cumsum(candidate.rows)[bends]
        knots = _spread(bends, through, edges.knots[bends])
        inner = knots[1:-1]
        quartile = np.isin(inner, bends[through.searchsorted(np.linspace(through[0], through[-2], 5)[1:-1])])
        hinge = np.where(quartile, 1, HINGE)
        kinds.append((np.full(len(inner), knots[0]), inner, hinge))
        kinds.append((knots[:1], knots[-1:], 1.0))
        kinds.append((inner, np.full(len(inner), knots[-1]), hinge))
        # Hinges that all rise can't add up to an S, so a monotone shape needs ramps between them too.
        for width in (16, 8, 4, 2, 1) if mask.monotone else ():
            starts = np.arange(0, len(inner) - width, max(width // 4, 1))
            kinds.append((inner[starts], inner[starts + width], HINGE))
    lower, upper = (np.concatenate([kind[end] for kind in kinds]) for end in (0, 1))
    factor = np.concatenate([np.full(len(kind[0]), kind[2]) for kind in kinds])
    # A ramp over a single value is a step, and the step is easier to read.
    lone = (filled[upper] - filled[lower] == 1) & (candidate.means[upper] == edges.knots[upper]) & edges.jumps[lower]
    kept = (upper == lower) | ~lone
    return lower[kept], upper[kept], factor[kept]


def _spread(bends: Ints, rows: Ints, knots: Floats) -> Ints:
    """About `KNOTS` of the edges, with both caps: evenly by rows, and a few evenly by value to reach the tails."""
    if len(bends) <= KNOTS:
        return bends
    by_rows = rows.searchsorted(np.linspace(rows[0], rows[-2], KNOTS))
    shares = np.linspace(0, 1, KNOTS // 4) - 1e-6  # Just short, so that rounding decides no tie with a round knot.
    by_value = knots.searchsorted(knots[0] + shares * (knots[-1] - knots[0]))
    return bends[np.unique(np.concatenate([[0, len(bends) - 1], by_rows, by_value]).clip(0, len(bends) - 1))]
