"""A fitted model on a new sample: has the population moved, and does the model still work?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from varsmith.engines.columns import Columns
from varsmith.engines.source import Source
from varsmith.engines.study import Rows, Study, checked_offsets, checked_weights
from varsmith.errors import VarsmithError, counted, listing, quote
from varsmith.model.assessment import Performance, Tallies
from varsmith.model.document import Document
from varsmith.model.evaluate import Labels, Program
from varsmith.model.evidence import Finding
from varsmith.model.formula import number_text
from varsmith.model.spec import Spec
from varsmith.model.terms import Term
from varsmith.progress import doing
from varsmith.stats.arrays import Floats
from varsmith.validation import findings as judge
from varsmith.validation.figures import tallies
from varsmith.validation.groups import groupings
from varsmith.validation.performance import bands_of, measure, sampled
from varsmith.validation.scored import RowScorer

_MOST_NEW_VALUES = 10
_MANY_NEW = 0.01  # of the rows


@dataclass(frozen=True)
class Shift:
    """Development and new rows in the same frozen bins. Only their rows and weights are meaningful."""

    before: Tallies
    after: Tallies

    @property
    def psi(self) -> float:
        return self.before.psi(self.after)

    @property
    def drifted(self) -> bool:
        return judge.drifted(self.before, self.after)


@dataclass(frozen=True)
class VariableShift:
    pieces: Shift
    bins: Shift | None  # finer than the pieces, to see a move along a slope
    new_values: dict[str, int]  # the commonest of those never seen in fitting, with their rows

    @property
    def unseen(self) -> int:
        return self.pieces.after.rows[-1]

    @property
    def largest(self) -> Shift:
        return max(filter(None, (self.pieces, self.bins)), key=lambda shift: (shift.drifted, shift.psi))


@dataclass(frozen=True)
class Monitoring:
    score: Shift
    variables: dict[str, VariableShift]
    performance: Performance | None  # on the rows that have an outcome
    findings: list[Finding]

    @property
    def rows(self) -> int:
        return sum(self.score.after.rows)


def monitor_source(document: Document, source: Source) -> Monitoring:
    fitted, assessment = document.fitted, document.assessment
    spec, development = _for_columns(fitted.spec, source), assessment.development
    scorer = RowScorer(fitted)
    doing("Scoring the new rows")
    counter = _Counter(document, scorer, spec)
    roles = [name for name in (spec.weight, spec.target) if name and name in source.schema]
    totals = source.total(counter, list(dict.fromkeys([*scorer.columns, *roles])))
    if not totals["score"][:, 1].any():
        raise VarsmithError("The new sample has no rows to monitor.")

    def shift(before: Tallies, after: Floats) -> Shift:
        if spec.weight != fitted.spec.weight:  # Weighted shares can't be compared with unweighted ones.
            return Shift(*(t.model_copy(update={"weight": t.rows}) for t in (before, tallies(after))))
        return Shift(before, tallies(after))

    variables = {}
    for term, pieces, bins, new in zip(fitted.terms, totals["pieces"], totals["bins"], totals["new"], strict=True):
        commonest = sorted(new.items(), key=lambda item: (-item[1], item[0]))[:_MOST_NEW_VALUES]
        finer = shift(assessment.profiles[term.name].bins, bins) if len(bins) > 1 else None
        variables[term.name] = VariableShift(shift(development.pieces[term.name], pieces), finer, dict(commonest))

    performance = None
    if totals["outcomes"]:
        doing("Measuring performance")
        study = Study(source, spec, fitted.outcome)
        sampling = sampled(study, scorer, "development")
        groups = groupings(spec, [sampling.sample.columns])
        cuts = np.array(assessment.score_cuts)
        performance = measure(study, "development", scorer, sampling, cuts, groups, development.bands)
    monitoring = Monitoring(shift(development.bands, totals["score"]), variables, performance, [])
    monitoring.findings.extend(_findings(document, spec, monitoring))
    return monitoring


def _for_columns(spec: Spec, source: Source) -> Spec:
    """Without the optional roles that the new sample has no column for."""
    absent = {role: None for role in ("weight", "date", "key") if getattr(spec, role) not in source.schema}
    return spec.model_copy(update={**absent, "segment": tuple(c for c in spec.segment if c in source.schema)})


class _Counter:
    """Counts a batch's rows into the frozen bins. It holds only what can be sent to another machine."""

    def __init__(self, document: Document, scorer: RowScorer, spec: Spec) -> None:
        fitted, profiles = document.fitted, document.assessment.profiles
        self.scorer, self.spec, self.outcome = scorer, spec, fitted.outcome
        self.score_cuts = document.assessment.score_cuts
        self.cuts = [profiles[term.name].cuts for term in fitted.terms]
        self.reasons = []
        for term in fitted.terms:
            definition = fitted.definitions[term.name]
            blank = Term.blank(term.variable, definition)
            labels = [None] * len(blank.pieces) + [label for label, _ in definition.reasons]
            self.reasons.append((Program([blank.slot(definition)]), labels))

    def __call__(self, frame: pl.DataFrame) -> dict[str, Any]:
        spec, zeros = self.spec, np.zeros(frame.height)
        checked_offsets(frame, spec, self.outcome)
        weight = checked_weights(frame[spec.weight]) if spec.weight else zeros + 1
        kept = np.flatnonzero(weight > 0)
        columns, zeros = Columns(frame, kept), zeros[kept]
        scored = self.scorer(Rows(columns, zeros, weight[kept], zeros, kept), detail=True)
        bins, new = [], []
        for i, (x, cuts) in enumerate(zip(scored.values, self.cuts, strict=True)):
            if cuts and not isinstance(x, Labels):
                bins.append(scored.totals(np.where(np.isnan(x), len(cuts) + 1, bands_of(x, cuts)), len(cuts) + 2)[:-1])
            else:
                bins.append(np.empty(0))
            unseen = scored.slots[i] == self.scorer.sizes[i] - 1
            new.append(self._new_values(i, Columns(frame, kept[unseen]), x, unseen) if unseen.any() else {})
        outcomes = columns.series(spec.target) if spec.target and spec.target in frame.columns else pl.Series()
        return {
            "score": scored.totals(bands_of(scored.score, self.score_cuts), len(self.score_cuts) + 1),
            "pieces": list(map(scored.totals, scored.slots, self.scorer.sizes)),
            "bins": bins,
            "new": new,
            "outcomes": (outcomes.is_finite().sum() if outcomes.dtype.is_float() else outcomes.count()),
        }

    def _new_values(self, i: int, rows: Columns, values: Floats | Labels, unseen: Any) -> dict[str, int]:
        """Each row's category, or its reason for having no value."""
        program, labels = self.reasons[i]
        slots = next(program.run(rows))
        found: Counter[str] = Counter()
        for slot, count in zip(*np.unique(slots[~np.isnan(slots)], return_counts=True), strict=True):
            found[labels[int(slot)] or "(any number)"] += int(count)
        own = (values.places if isinstance(values, Labels) else values)[unseen][np.isnan(slots)]
        for value, count in zip(*np.unique(own, return_counts=True), strict=True):
            found[values.distinct[value] if isinstance(values, Labels) else number_text(value)] += int(count)
        return dict(found)


def _findings(document: Document, spec: Spec, monitoring: Monitoring) -> Iterator[Finding]:
    fitted, assessment, where = document.fitted, document.assessment, "the new sample"
    yield from judge.drift(where, None, monitoring.score.before, monitoring.score.after)
    for name, variable in monitoring.variables.items():
        yield from judge.drift(where, name, variable.largest.before, variable.largest.after)
        if variable.unseen:
            message = (
                f"{quote(name)} has a value never seen in fitting in {counted(variable.unseen, 'row')}, where it"
                f" contributes zero: {listing(variable.new_values)}."
            )
            many = variable.unseen >= _MANY_NEW * monitoring.rows
            yield Finding(level="warning" if many else "note", kind="unseen", variable=name, message=message)
    if spec.weight != fitted.spec.weight:
        message = f"The new sample has no weight column {quote(fitted.spec.weight)}, so each PSI compares plain rows."
        yield Finding(level="note", kind="no_weight", message=message)
    if new := monitoring.performance:
        development, holdout = assessment.development, assessment.holdout
        before = ("the hold-out", holdout) if holdout else ("development", development)
        yield from judge.decline(assessment.measure, before, (where, new))
        yield from judge.miscalibration(fitted, development, where, new)
        yield from judge.uneven(fitted, development, {"new": new})
