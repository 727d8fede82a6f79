"""The coefficients of a chosen structure, from every development row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from scipy.linalg import block_diag

from varsmith.engines.study import Sample, Study
from varsmith.errors import VarsmithError, listing, quote
from varsmith.masks.coefficients import coefficient_table
from varsmith.masks.design import Design
from varsmith.masks.layout import Layout
from varsmith.model.evidence import Coefficient, Finding
from varsmith.model.terms import Term
from varsmith.model.wording import slot_labels
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.glm import GlmFit, Moments, Penalty, newton

_SMOOTHING = 0.25  # in rows of average weight: what holds a piece with no bads at a finite value
_RESTRAINT = 0.01  # likewise: what holds every coefficient once some run away
_SPANNED = 1e-11  # A column with no more than this share of its own is spanned by the others.
_SEPARATED = 1e7  # A coefficient's variance beyond this means that it is running away.


@dataclass(frozen=True)
class Final:
    intercept: float
    terms: list[Term]
    coefficients: list[Coefficient]
    findings: list[Finding]


def fit_layouts(study: Study, sample: Sample, layouts: Sequence[Layout]) -> Final:
    design, family, development = Design(study, sample, layouts), study.family, study.samples.development
    census = design.census()
    for layout, totals in zip(layouts, census, strict=True):
        _refuse_empty(layout, totals[0])
    means = [(x.constants @ t[1] + x.slopes @ t[3]) / development.weight for x, t in zip(layouts, census, strict=True)]
    parts = [part for layout in layouts for part in layout.parts]
    signs = np.array([0, *(x.candidate.mask.sign * bool(part.ends) for x in layouts for part in x.parts)])
    start = np.array([family.constant(sample.y, sample.weight, sample.offset), *(part.start for part in parts)])
    start[start * signs < 0] = 0
    start[0] -= np.concatenate([[], *means]) @ start[1:]

    row = development.weight / development.rows
    smoothed = [_one_class(layout, totals, study) for layout, totals in zip(layouts, census, strict=True)]
    ridge = np.diag([0.0, *(part.ridge for part in parts)])
    solver = _Solver(design, start, ridge.diagonal() == 0, np.array([0, *(part.lasso for part in parts)]), signs, row)
    ridge += _SMOOTHING * row * block_diag(0, *map(_smoothing, layouts, census, means, smoothed))
    fit, findings = solver.solve(ridge), list(_smoothing_findings(layouts, smoothed, family.binary))
    if solver.ran_away(fit):
        ridge += solver.restraint
        fit = solver.solve(ridge)
        message = "Some values predict the outcome perfectly, so the coefficients are shrunk to keep them finite."
        findings.append(Finding(level="warning", kind="separation", message=message))

    beta = _spread(fit.beta, solver.kept)
    owns = np.split(beta[1:], np.cumsum([len(layout.parts) for layout in layouts])[:-1]) if layouts else []
    intercept, terms = float(beta[0]), []
    for layout, own, mean, totals in zip(layouts, owns, means, census, strict=True):
        intercept += (average := float(mean @ own))
        term = layout.term(own, average, list(totals[0] > 0))
        findings += _flat(layout, term, own)
        if term.n_coefficients or layout.candidate.mask.required:
            terms.append(term)
    usual = layouts and all(x.candidate.mask.given for x in layouts) and not ridge.any() and not signs.any()
    coefficients = list(coefficient_table(layouts, [t[0] for t in census], fit, solver.kept)) if usual else []
    return Final(intercept, terms, coefficients, findings)


class _Solver:
    """Newton steps on the columns that are `kept`: of the `plain`, unpenalised ones, those that no others span."""

    def __init__(self, design: Design, start: Floats, plain: Bools, lasso: Floats, signs: Ints, row: float) -> None:
        """`row` is the average weight of a row."""
        self.design, self.family, self.row = design, design.study.family, row
        # Each pass reads every row, and the same coefficients are often asked for twice.
        self._moments = lru_cache(3)(lambda beta, sampled: design.moments(np.frombuffer(beta), sampled))
        self.kept = _independent(self._moments(start.tobytes(), False).gram, plain)
        self.start, self.lasso, self.signs = start[self.kept], lasso[self.kept], signs[self.kept]
        self.restraint = np.diag(_RESTRAINT * row * (np.arange(len(start)) > 0))

    def solve(self, ridge: Floats) -> GlmFit:
        start = self.start
        if not self.design.sample.complete and self.design.asked:  # The search starts the rest near their answer.
            # The sample's answer saves passes, unless rows that the sample lacks make it far worse than none.
            warm = self._newton(start, ridge + self.restraint * self.design.sample.inflation.max(), sampled=True).beta
            with np.errstate(over="ignore", invalid="ignore"):
                start = warm if self._visit(warm).deviance < self._visit(start).deviance else start
        return self._newton(start, ridge, sampled=False)

    def ran_away(self, fit: GlmFit) -> bool:
        """Whether the rows have ceased to hold some combination of coefficients, as under perfect prediction."""
        if self.family.link == "identity":
            return False
        curvature = fit.penalty.curvature(fit.moments)
        # A pseudo-inverse would pass over the very directions that have run away.
        variances = np.linalg.inv(curvature + np.diag(1e-14 * curvature.diagonal() + 1e-300)).diagonal()
        return not fit.converged or self.row * variances.max() > _SEPARATED

    def _newton(self, start: Floats, ridge: Floats, sampled: bool) -> GlmFit:
        lasso, signs = self.lasso if self.lasso.any() else None, self.signs if self.signs.any() else None
        penalty = Penalty(ridge[np.ix_(self.kept, self.kept)], lasso, signs)
        tolerance = 1e-15 if self.design.asked and not sampled else 3e-6
        return newton(partial(self._visit, sampled=sampled), start, self.family, penalty, tolerance)

    def _visit(self, beta: Floats, sampled: bool = False) -> Moments:
        moments = self._moments(_spread(beta, self.kept).tobytes(), sampled)
        return replace(moments, gram=moments.gram[np.ix_(self.kept, self.kept)], score=moments.score[self.kept])


def _spread(own: Floats, kept: Bools) -> Floats:
    beta = np.zeros(len(kept))
    beta[kept] = own
    return beta


def _independent(gram: Floats, checked: Bools) -> Bools:
    """Which columns to keep: of those `checked`, only the ones that the earlier of them don't span."""
    kept, own = np.ones(len(gram), bool), np.flatnonzero(checked)
    left = gram[np.ix_(own, own)]
    for i, j in enumerate(own):
        kept[j] = left[i, i] > _SPANNED * gram[j, j]
        if kept[j]:
            left -= np.outer(left[i], left[i] / left[i, i])
    return kept


def _refuse_empty(layout: Layout, rows: Floats) -> None:
    mask, blank = layout.candidate.mask, layout.blank
    labels = slot_labels(blank)
    inside = [mask.limits[0] < upper and lower < mask.limits[1] for lower, upper in blank.bounds] if mask.given else []
    counts = rows[: len(inside)].copy()
    if not all(inside):  # Rows beyond a cap count for the piece next to it.
        first, last = np.flatnonzero(inside)[[0, -1]]
        counts[first], counts[last] = counts[: first + 1].sum(), counts[last:].sum()
    if empty := [label for label, n, needed in zip(labels, counts, inside, strict=False) if needed and not n]:
        raise VarsmithError(
            f"The cuts for {quote(blank.name)} leave no development row in {listing(empty)}. Remove or move a cut."
        )


def _one_class(layout: Layout, totals: Floats, study: Study) -> Bools:
    """The slots that have a coefficient of their own, unshrunk, and no event or nothing else."""
    rows, weight, outcome = totals[:3]
    lacking = (outcome <= 0) & (study.family.link != "identity")
    lacking |= (outcome >= weight * (1 - 1e-12)) & study.family.binary
    mask = layout.candidate.mask
    own = [mask.given and mask.jump and bool(mask.cuts)] * len(layout.blank.pieces)
    own += [mask.given or level.absent for level in layout.blank.levels]
    return lacking & (rows > 0) & own


def _smoothing(layout: Layout, totals: Floats, means: Floats, smoothed: Bools) -> Floats:
    """A ridge on how far each such slot lies from the variable's average, and on its tilt."""
    _, weight, _, first, second = totals[:, smoothed]
    middle, slopes = first / weight, layout.slopes[:, smoothed]
    distance = layout.constants[:, smoothed] + slopes * middle - means[:, None]
    tilt = slopes * np.sqrt(np.maximum(second / weight - middle**2, 0)) * 4
    return distance @ distance.T + tilt @ tilt.T


def _smoothing_findings(layouts: Sequence[Layout], smoothed: Sequence[Bools], binary: bool) -> Iterator[Finding]:
    for layout, slots in zip(layouts, smoothed, strict=True):
        if slots.any() and layout.candidate.mask.given:
            labels = listing(label for label, lacks in zip(slot_labels(layout.blank), slots, strict=False) if lacks)
            message = (
                f"{quote(layout.blank.name)} has {'no bads or no goods' if binary else 'no events'} in {labels}, so"
                " its value there is smoothed towards the average. Consider joining it to a neighbour."
            )
            yield Finding(level="warning", kind="smoothed", variable=layout.blank.name, message=message)


def _flat(layout: Layout, term: Term, beta: Floats) -> Iterator[Finding]:
    mask, message = layout.candidate.mask, None
    if mask.monotone and mask.given and not any(b for b, part in zip(beta, layout.parts, strict=True) if part.ends):
        message = f"{quote(term.name)} is flat: the data runs against the {mask.monotone} direction that was asked for."
    elif mask.required and not term.n_coefficients:
        message = (
            f"{quote(term.name)} is in the model as asked, but it is flat: it adds nothing to the other variables."
        )
    if message:
        yield Finding(level="warning", kind="flat", variable=term.name, message=message)
