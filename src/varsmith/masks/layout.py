"""One variable's columns in the final GLM, on exact values, and the term that their coefficients make."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from varsmith.masks.search import Structure
from varsmith.masks.slots import Slotted
from varsmith.model.terms import Level, Piece, Term
from varsmith.stats.arrays import Floats


@dataclass(frozen=True)
class Part:
    """A column: 0 up to the first of its `ends`, 1 beyond the second, and between them the line through its `knots`.

    One with `labels` is instead 1 for those categories or, if it is `absent`, for that reason to have no value.
    """

    ends: tuple[float, ...] = ()
    knots: tuple[float, float] = (0.0, 1.0)
    labels: tuple[str, ...] = ()
    absent: bool = False
    centre: float = 0.0  # taken from every row that has a value
    lasso: float = 0.0
    ridge: float = 0.0
    start: float = 0.0


class Layout:
    """A variable's parts as tables over its slots: the pieces, or the groups of categories, and then the reasons."""

    def __init__(self, candidate: Slotted, parts: Sequence[Part], labels: Collection[str] = ()) -> None:
        """`labels` are all the categories of the development rows."""
        self.candidate, self.parts, self.labels = candidate, list(parts), labels
        mask = candidate.mask
        cuts = sorted({*(end for part in parts for end in part.ends if np.isfinite(end)), *(mask.cuts or ())})
        groups = [list(part.labels) for part in parts if part.labels and not part.absent]
        if mask.groups is not None:
            groups = candidate.groups[:-1]
        named = {label for group in groups for label in group}
        groups = [group for group in (*groups, sorted(set(labels) - named)) if group]
        self.blank = blank = Term.blank(candidate.variable, candidate.definition, cuts, groups)
        pieces, self.size = len(blank.pieces), len(blank.pieces) + len(blank.levels)

        lower, upper = np.array(blank.bounds).reshape(-1, 2).T
        self.origin = np.zeros(self.size)
        self.origin[:pieces] = [*cuts[:1], *cuts] if cuts else candidate.means[len(candidate.means) // 2 :][:1].sum()
        self.constants, self.slopes = np.zeros((2, len(parts), self.size))
        slots = {(level.absent, level.labels): pieces + i for i, level in enumerate(blank.levels)}
        for part, constant, slope in zip(parts, self.constants, self.slopes, strict=True):
            if part.labels:
                constant[slots[part.absent, part.labels]] = 1
                continue
            slope[:pieces] = ((lower >= part.ends[0]) & (upper <= part.ends[1])) / (part.knots[1] - part.knots[0])
            constant[:pieces] = slope[:pieces] * (self.origin[:pieces] - part.knots[0]) + (lower >= part.ends[1])
            constant[:pieces] -= part.centre

    def keeping(self, kept: Sequence[bool]) -> "Layout":
        return Layout(self.candidate, [p for p, keep in zip(self.parts, kept, strict=True) if keep], self.labels)

    def term(self, beta: Floats, average: float, seen: Sequence[bool]) -> Term:
        """`average` is taken from every value, and only the slots that were `seen` are listed."""
        used, blank = self.keeping(list(beta != 0)), self.blank
        values, slopes = beta[beta != 0] @ used.constants - average, beta[beta != 0] @ used.slopes
        count = len(used.blank.pieces)
        pieces = [
            Piece(intercept=value - slope * origin, slope=slope + 0.0)
            for value, slope, origin in zip(values[:count], slopes, used.origin, strict=False)
        ]
        unseen = {
            (v.absent, v.labels) for v, met in zip(blank.levels, seen[len(blank.pieces) :], strict=True) if not met
        }
        levels = [
            Level(labels=level.labels, value=value, absent=level.absent)
            for level, value in zip(used.blank.levels, values[count:], strict=True)
            if (level.absent, level.labels) not in unseen
        ]
        has_values = any(seen[: len(blank.pieces)])
        return Term(
            variable=blank.variable,
            cuts=used.blank.cuts if has_values else (),
            pieces=tuple(pieces) if has_values else (),
            levels=tuple(sorted(levels, key=lambda level: (level.absent, 0 if level.absent else level.value))),
            n_coefficients=len(used.parts),
            searched=not self.candidate.mask.given,
        )


def given_parts(candidate: Slotted, labels: Collection[str]) -> list[Part]:
    """Every column that an analyst's mask could need, steps first. Those that the others span are dropped later."""
    mask, edges = candidate.mask, candidate.edges
    parts = [Part(ends=(cut, cut)) for cut in (mask.cuts or () if mask.jump else ())]
    if edges is not None and mask.slopes:
        ends = pairwise([mask.limits[0], *(mask.cuts or ()), mask.limits[1]])
        filled = candidate.means[candidate.rows[: len(candidate.means)] > 0]
        spans = zip(ends, pairwise(edges.knots[edges.bends].tolist()), strict=True)
        parts += [Part(own, _near_knots(own, knots, filled)) for own, knots in spans]
    levels = Layout(candidate, [], labels).blank.levels
    return parts + [Part(labels=v.labels, absent=v.absent) for v in (levels[1:] if candidate.groups else levels)]


def _near_knots(ends: tuple[float, float], knots: tuple[float, float], values: Floats) -> tuple[float, float]:
    """At an open end, the knot is among the piece's ordinary `values`, so that no outlier sets the column's scale."""
    inside = values[(ends[0] < values) & (values <= ends[1])]
    if len(inside) < 4:
        return knots
    low, high = np.where(np.isinf(ends), inside[[len(inside) // 4, -1 - len(inside) // 4]], ends).tolist()
    return low, high


def searched_parts(structure: Structure, v: int, labels: Collection[str]) -> list[Part]:
    """The columns that the search kept for candidate `v`, and one for each of its special codes."""
    atoms, leader, candidate = structure.atoms, structure.pruned.leader, structure.atoms.candidates[v]
    own = np.flatnonzero((atoms.variable[structure.active] == v) & (leader == np.arange(len(leader))))
    table = atoms.table[structure.active]
    steps = {int(atom["start"]) - 1 for atom in table[own] if atom["start"] == atom["stop"]}
    common = {label for group in candidate.groups[:-1] for label in group}
    groups = [*candidate.groups[:-1], [label for label in labels if label not in common]]
    parts = []
    for i in own:
        members, atom = leader == i, table[i]
        part = Part(start=structure.pruned.beta[i + 1])
        if lasso := structure.lasso[members].sum():  # The atom that keeps a forced variable in has no penalty.
            part = replace(part, lasso=lasso, ridge=structure.ridge[members].sum())
        if atom["start"] >= candidate.present:
            # Missing values and codes are few and plain, so once in they are fitted unshrunk.
            reason = candidate.definition.reasons[atom["start"] - candidate.present][0]
            parts.append(Part(labels=(reason,), absent=True, start=part.start))
        elif candidate.edges is None:
            parts.append(
                replace(part, labels=tuple(sorted(x for slot in table["start"][members] for x in groups[slot])))
            )
        else:
            a, b = int(atom["start"]) - 1, int(atom["stop"]) - 1
            edges = candidate.edges
            ends = tuple(float((edges.cuts if edge in steps else edges.knots)[edge]) for edge in (a, b))
            knots = (float(edges.knots[a]), float(edges.knots[b])) if b > a else (0.0, 1.0)
            parts.append(replace(part, ends=ends, knots=knots, centre=float(atom["centre"])))
    kept = {label for part in parts if part.absent for label in part.labels}
    return parts + [Part(labels=(code,), absent=True) for code in candidate.definition.codes if code not in kept]
